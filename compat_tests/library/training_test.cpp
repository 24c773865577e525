// A network learns on the CPU backend, with no real cuDNN and through the public API alone.
#include <algorithm>
#include <cmath>
#include <random>

#include "library/convolution_fixtures.h"

namespace dnnshim::test {
namespace {

constexpr int kBatch = 24;
constexpr int kSide = 6;
constexpr int kHidden = 4;
constexpr int kClasses = 3;

Floats noise(std::size_t count, float size, std::mt19937& random) {
  Floats values(count);
  for (float& value : values) value = size * (static_cast<float>(random() % 2001) / 1000 - 1);
  return values;
}

// Image n is of class n % 3: noise with one row, one column or one diagonal drawn somewhere.
Floats draw_images(std::mt19937& random) {
  Floats images = noise(std::size_t{kBatch} * kSide * kSide, 0.3F, random);
  for (int n = 0; n < kBatch; ++n) {
    const int at = static_cast<int>(random() % kSide);
    for (int i = 0; i < kSide; ++i) {
      const std::array<int, kClasses> pixel{at * kSide + i, i * kSide + at, i * kSide + (i + at) % kSide};
      images[n * kSide * kSide + pixel[n % kClasses]] += 1;
    }
  }
  return images;
}

struct Trained {
  explicit Trained(Floats initial) : value(std::move(initial)), gradient(value.size()) {}

  Floats value;
  Floats gradient;
};

// Convolution, batch norm, ReLU, a convolution as large as the image with a bias, and softmax.
class Network {
 public:
  explicit Network(std::mt19937& random)
      : first_(noise(std::size_t{kHidden} * 9, 0.3F, random)),
        second_(noise(std::size_t{kClasses} * kHidden * kSide * kSide, 0.05F, random)) {}

  std::array<Trained*, 5> parameters() { return {&first_, &scale_, &shift_, &second_, &bias_}; }

  // Gives the mean cross entropy.
  double forward(const Floats& images, bool is_training) {
    succeed(cudnnConvolutionForward(handle_, &kOne, images_, images.data(), first_desc_, first_.value.data(),
                                    padded_, CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD, nullptr, 0, &kZero, hidden_,
                                    convolved_.value.data()));
    succeed(is_training
                ? cudnnBatchNormalizationForwardTraining(
                      handle_, CUDNN_BATCHNORM_SPATIAL, &kOne, &kZero, hidden_, convolved_.value.data(),
                      hidden_, normal_.value.data(), channels_, scale_.value.data(), shift_.value.data(), 0.2,
                      mean_.data(), variance_.data(), 1e-5, nullptr, nullptr)
                : cudnnBatchNormalizationForwardInference(
                      handle_, CUDNN_BATCHNORM_SPATIAL, &kOne, &kZero, hidden_, convolved_.value.data(),
                      hidden_, normal_.value.data(), channels_, scale_.value.data(), shift_.value.data(),
                      mean_.data(), variance_.data(), 1e-5));
    succeed(cudnnActivationForward(handle_, relu_, &kOne, hidden_, normal_.value.data(), &kZero, hidden_,
                                   active_.value.data()));
    float* scores = scores_.value.data();
    succeed(cudnnConvolutionForward(handle_, &kOne, hidden_, active_.value.data(), second_desc_,
                                    second_.value.data(), plain_, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM,
                                    nullptr, 0, &kZero, scores_desc_, scores));
    succeed(cudnnAddTensor(handle_, &kOne, classes_, bias_.value.data(), &kOne, scores_desc_, scores));
    succeed(cudnnSoftmaxForward(handle_, CUDNN_SOFTMAX_LOG, CUDNN_SOFTMAX_MODE_CHANNEL, &kOne, scores_desc_,
                                scores, &kZero, scores_desc_, scores));
    double loss = 0;
    for (int n = 0; n < kBatch; ++n) loss -= scores[n * kClasses + n % kClasses];
    return loss / kBatch;
  }

  void backward(const Floats& images) {
    Floats seed(scores_.value.size());
    for (int n = 0; n < kBatch; ++n) seed[n * kClasses + n % kClasses] = -1.0F / kBatch;
    float* scores = scores_.gradient.data();
    succeed(cudnnSoftmaxBackward(handle_, CUDNN_SOFTMAX_LOG, CUDNN_SOFTMAX_MODE_CHANNEL, &kOne, scores_desc_,
                                 scores_.value.data(), scores_desc_, seed.data(), &kZero, scores_desc_,
                                 scores));
    succeed(cudnnConvolutionBackwardBias(handle_, &kOne, scores_desc_, scores, &kZero, classes_,
                                         bias_.gradient.data()));
    succeed(cudnnConvolutionBackwardFilter(handle_, &kOne, hidden_, active_.value.data(), scores_desc_,
                                           scores, plain_, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, nullptr, 0,
                                           &kZero, second_desc_, second_.gradient.data()));
    succeed(cudnnConvolutionBackwardData(handle_, &kOne, second_desc_, second_.value.data(), scores_desc_,
                                         scores, plain_, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, nullptr, 0,
                                         &kZero, hidden_, active_.gradient.data()));
    succeed(cudnnActivationBackward(handle_, relu_, &kOne, hidden_, active_.value.data(), hidden_,
                                    active_.gradient.data(), hidden_, normal_.value.data(), &kZero, hidden_,
                                    normal_.gradient.data()));
    succeed(cudnnBatchNormalizationBackward(
        handle_, CUDNN_BATCHNORM_SPATIAL, &kOne, &kZero, &kOne, &kZero, hidden_, convolved_.value.data(),
        hidden_, normal_.gradient.data(), hidden_, convolved_.gradient.data(), channels_, scale_.value.data(),
        scale_.gradient.data(), shift_.gradient.data(), 1e-5, nullptr, nullptr));
    succeed(cudnnConvolutionBackwardFilter(
        handle_, &kOne, images_, images.data(), hidden_, convolved_.gradient.data(), padded_,
        CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, nullptr, 0, &kZero, first_desc_, first_.gradient.data()));
  }

  int right_answers() const {
    int count = 0;
    for (int n = 0; n < kBatch; ++n) {
      const auto row = scores_.value.begin() + std::ptrdiff_t{n} * kClasses;
      count += std::max_element(row, row + kClasses) - row == n % kClasses ? 1 : 0;
    }
    return count;
  }

 private:
  CpuHandle handle_;
  Tensor images_{CUDNN_DATA_FLOAT, {kBatch, 1, kSide, kSide}};
  Tensor hidden_{CUDNN_DATA_FLOAT, {kBatch, kHidden, kSide, kSide}};
  Tensor channels_{CUDNN_DATA_FLOAT, {1, kHidden, 1, 1}};
  Tensor scores_desc_{CUDNN_DATA_FLOAT, {kBatch, kClasses, 1, 1}};
  Tensor classes_{CUDNN_DATA_FLOAT, {1, kClasses, 1, 1}};
  Filter first_desc_{{kHidden, 1, 3, 3}};
  Filter second_desc_{{kClasses, kHidden, kSide, kSide}};
  Convolution padded_{1};
  Convolution plain_;
  Activation relu_;

  Trained first_;
  Trained second_;
  Trained scale_{Floats(kHidden, 1)};
  Trained shift_{Floats(kHidden)};
  Trained bias_{Floats(kClasses)};
  Floats mean_ = Floats(kHidden);
  Floats variance_ = Floats(kHidden, 1);
  Trained convolved_{Floats(hidden_.bytes() / sizeof(float))};
  Trained normal_ = convolved_;
  Trained active_ = convolved_;
  Trained scores_{Floats(scores_desc_.bytes() / sizeof(float))};
};

TEST_CASE("A small network's gradients are the slopes of its loss") {
  std::mt19937 random(1);
  Network network(random);
  const Floats images = draw_images(random);
  network.forward(images, true);
  network.backward(images);
  for (Trained* parameter : network.parameters()) {
    const auto steepest =
        std::ranges::max_element(parameter->gradient, {}, [](float g) { return std::abs(g); });
    float& value = parameter->value[steepest - parameter->gradient.begin()];
    constexpr float kStep = 1e-3F;
    value += kStep;
    const double above = network.forward(images, true);
    value -= 2 * kStep;
    const double below = network.forward(images, true);
    value += kStep;
    CHECK(*steepest == Approx((above - below) / (2 * kStep)).epsilon(0.03));
  }
}

TEST_CASE("A small network learns to tell rows, columns and diagonals apart") {
  std::mt19937 random(1);
  Network network(random);
  const Floats unseen = draw_images(random);
  CHECK(network.forward(unseen, false) > 1);
  for (int step = 0; step < 80; ++step) {
    const Floats images = draw_images(random);
    network.forward(images, true);
    network.backward(images);
    for (Trained* parameter : network.parameters()) {
      for (std::size_t i = 0; i < parameter->value.size(); ++i)
        parameter->value[i] -= 0.3F * parameter->gradient[i];
    }
  }
  CHECK(network.forward(unseen, false) < 0.1);
  CHECK(network.right_answers() == kBatch);
}

}  // namespace
}  // namespace dnnshim::test
