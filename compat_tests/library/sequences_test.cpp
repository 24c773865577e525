// What the harness's problems cannot say about RNNs and CTC.
#include <cmath>
#include <numeric>

#include "library/owned.h"

namespace dnnshim::test {
namespace {

using Doubles = std::vector<double>;

// Two layers of an LSTM in f64, with everything that training it needs.
class Lstm {
 public:
  Lstm(int steps, int width, cudnnDropoutDescriptor_t dropout = nullptr)
      : x(std::int64_t{steps} * width, 0.5), y(x.size()), dx(x.size()) {
    REQUIRE(cudnnSetRNNDescriptor_v8(rnn, CUDNN_RNN_ALGO_STANDARD, CUDNN_LSTM, CUDNN_RNN_DOUBLE_BIAS,
                                     CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT, CUDNN_DATA_DOUBLE,
                                     CUDNN_DATA_DOUBLE, CUDNN_DEFAULT_MATH, width, width, width, 2, dropout,
                                     0) == kSuccess);
    REQUIRE(cudnnSetRNNDataDescriptor(data, CUDNN_DATA_DOUBLE, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, steps,
                                      1, width, &steps, nullptr) == kSuccess);
    std::size_t reserve_bytes = 0;
    REQUIRE(cudnnGetRNNWeightSpaceSize(handle, rnn, &weight_bytes) == kSuccess);
    REQUIRE(cudnnGetRNNTempSpaceSizes(handle, rnn, CUDNN_FWD_MODE_TRAINING, data, nullptr, &reserve_bytes) ==
            kSuccess);
    reserve.resize(reserve_bytes);
    while (w.size() * sizeof(double) < weight_bytes)
      w.push_back(std::sin(static_cast<double>(w.size()) + 1) / 2);
  }

  cudnnStatus_t forward(cudnnForwardMode_t mode = CUDNN_FWD_MODE_TRAINING,
                        cudnnTensorDescriptor_t h_desc = nullptr, void* hy = nullptr) {
    return cudnnRNNForward(handle, rnn, mode, nullptr, data, x.data(), data, y.data(), h_desc, nullptr, hy,
                           nullptr, nullptr, nullptr, weight_bytes, w.data(), 0, nullptr, reserve.size(),
                           reserve.data());
  }

  double sum_of_outputs() {
    REQUIRE(forward() == kSuccess);
    return std::accumulate(y.begin(), y.end(), 0.0);
  }

  // The gradient of that sum.
  Doubles gradient() {
    const Doubles dy(y.size(), 1);
    REQUIRE(cudnnRNNBackwardData_v8(handle, rnn, nullptr, data, y.data(), dy.data(), data, dx.data(), nullptr,
                                    nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr,
                                    weight_bytes, w.data(), 0, nullptr, reserve.size(),
                                    reserve.data()) == kSuccess);
    return dx;
  }

  CpuHandle handle;
  DNNSHIM_OWNED(RNN) rnn;
  DNNSHIM_OWNED(RNNData) data;
  std::size_t weight_bytes = 0;
  Doubles x, y, dx, w;
  std::vector<std::byte> reserve;
};

TEST_CASE("An RNN takes more than 65,535 steps", "[large]") {
  Lstm lstm(65'536, 1);
  REQUIRE(lstm.forward() == kSuccess);
  // A constant input brings the state to rest.
  Lstm shorter(200, 1);
  REQUIRE(shorter.forward() == kSuccess);
  CHECK(shorter.y.back() != 0);
  CHECK(std::abs(lstm.y.back() - shorter.y.back()) < 1e-12);
}

TEST_CASE("An RNN's dropout follows its states, and backward uses forward's masks however often it runs") {
  const CpuHandle handle;
  const DNNSHIM_OWNED(Dropout) dropout;
  std::array<std::uint64_t, 2> states{};
  Lstm lstm(4, 6, dropout);
  REQUIRE(cudnnSetDropoutDescriptor(dropout, handle, 0.5, &states, sizeof states, 3) == kSuccess);
  const double first = lstm.sum_of_outputs();
  const auto saved = states;
  const double second = lstm.sum_of_outputs();
  CHECK(first != second);
  const Doubles gradient = lstm.gradient();
  CHECK(lstm.gradient() == gradient);

  auto copy = saved;
  REQUIRE(cudnnRestoreDropoutDescriptor(dropout, handle, 0.5, &copy, sizeof copy, 0) == kSuccess);
  REQUIRE(lstm.forward(CUDNN_FWD_MODE_INFERENCE) == kSuccess);
  CHECK(lstm.sum_of_outputs() == second);
  copy = saved;
  lstm.x[0] += 1e-7;
  CHECK(std::abs((lstm.sum_of_outputs() - second) / 1e-7 - gradient[0]) < 1e-6);
}

TEST_CASE("An RNN with null dropout states draws its masks from the seed alone") {
  const CpuHandle handle;
  const DNNSHIM_OWNED(Dropout) dropout;
  std::array<std::uint64_t, 2> states{};
  Lstm lstm(4, 6, dropout);
  const auto train = [&](void* its_states, int seed) {
    REQUIRE(cudnnSetDropoutDescriptor(dropout, handle, 0.5, its_states, sizeof states, seed) == kSuccess);
    return lstm.sum_of_outputs();
  };
  const double first = train(nullptr, 123);
  const Doubles gradient = lstm.gradient();
  CHECK(lstm.sum_of_outputs() == first);
  CHECK(train(nullptr, 124) != first);
  CHECK(train(&states, 123) == first);
  CHECK(lstm.gradient() == gradient);
}

TEST_CASE("An RNN whose dropout descriptor was destroyed still infers, and refuses to train") {
  Lstm lstm(2, 2, DNNSHIM_OWNED(Dropout)());
  CHECK(lstm.forward(CUDNN_FWD_MODE_INFERENCE) == kSuccess);
  CHECK(lstm.forward() == CUDNN_STATUS_BAD_PARAM);
  CHECK_THAT(last_error(), ContainsSubstring("destroyed"));
}

TEST_CASE("An RNN's state may have more dimensions of 1, and no other shape") {
  Lstm lstm(2, 3);
  Doubles hy(6);
  CHECK(lstm.forward(CUDNN_FWD_MODE_TRAINING, Tensor(CUDNN_DATA_DOUBLE, {2, 3, 1}), hy.data()) ==
        CUDNN_STATUS_BAD_PARAM);
  CHECK_THAT(last_error(), ContainsSubstring("is 2x3x1, and must be 2x1x3"));
  CHECK(lstm.y == Doubles(6));
  CHECK(lstm.forward(CUDNN_FWD_MODE_TRAINING, Tensor(CUDNN_DATA_DOUBLE, {2, 1, 3, 1, 1}), hy.data()) ==
        kSuccess);
  CHECK(hy.back() == lstm.y.back());
}

TEST_CASE("CTC on frames with no preference") {
  const CpuHandle handle;
  const DNNSHIM_OWNED(CTCLoss) ctc;
  const Tensor frames(CUDNN_DATA_FLOAT, {2, 1, 2});
  const std::array<float, 4> x{};
  std::array<float, 4> dx{9, 9, 9, 9};
  std::vector<std::byte> workspace(1 << 12);
  float cost = 9;
  const auto run = [&](std::vector<int> labels, int length,
                       cudnnCTCGradMode_t mode = CUDNN_CTC_ZERO_OOB_GRADIENTS) {
    REQUIRE(cudnnSetCTCLossDescriptor_v9(ctc, CUDNN_DATA_FLOAT, CUDNN_LOSS_NORMALIZATION_SOFTMAX, mode, 0) ==
            kSuccess);
    const int count = static_cast<int>(labels.size());
    return cudnnCTCLoss(handle, frames, x.data(), labels.data(), &count, &length, &cost, frames, dx.data(),
                        CUDNN_CTC_LOSS_ALGO_DETERMINISTIC, ctc, workspace.data(), workspace.size());
  };
  SECTION("gives zeros past the end of a short sequence") {
    REQUIRE(run({1}, 1) == kSuccess);
    CHECK(cost == std::log(2.0F));
    CHECK(dx == std::array{0.5F, -0.5F, 0.0F, 0.0F});
  }
  SECTION("gives 0 where there is no alignment, and the gradient that the descriptor asks for") {
    REQUIRE(run({1, 1}, 2, CUDNN_CTC_SKIP_OOB_GRADIENTS) == kSuccess);
    CHECK(cost == 0);
    CHECK(dx[0] == 9);
    REQUIRE(run({1, 1}, 2) == kSuccess);
    CHECK(dx == x);
  }
  SECTION("refuses labels and lengths out of range") {
    CHECK(run({2}, 2) == CUDNN_STATUS_BAD_PARAM);
    CHECK_THAT(last_error(), ContainsSubstring("label 0 is 2"));
    CHECK(run({1}, 3) == CUDNN_STATUS_BAD_PARAM);
    CHECK_THAT(last_error(), ContainsSubstring("has 3 frames"));
    CHECK(cost == 9);
  }
}

}  // namespace
}  // namespace dnnshim::test
