// Values that were worked out by hand or read off real cuDNN, and what no problem string can express.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "library/owned.h"
#include "ops/dropout/mask.h"

namespace dnnshim::test {
namespace {

using Floats = std::vector<float>;

constexpr cudnnDataType_t kFloat = CUDNN_DATA_FLOAT;

Floats counting(std::size_t count) {
  Floats values(count);
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

float activated(cudnnActivationMode_t mode, cudnnNanPropagation_t nan, float x) {
  const DNNSHIM_OWNED(Activation) activation;
  const Tensor one(kFloat, {1, 1, 1});
  REQUIRE(cudnnSetActivationDescriptor(activation, mode, nan, 6) == kSuccess);
  REQUIRE(cudnnActivationForward(CpuHandle(), activation, &kOne, one, &x, &kZero, one, &x) == kSuccess);
  return x;
}

TEST_CASE("ReLU of NaN follows the NaN option, and the smooth activations always keep it") {
  for (const auto mode : {CUDNN_ACTIVATION_RELU, CUDNN_ACTIVATION_CLIPPED_RELU}) {
    CHECK(activated(mode, CUDNN_NOT_PROPAGATE_NAN, NAN) == 0);
    CHECK(std::isnan(activated(mode, CUDNN_PROPAGATE_NAN, NAN)));
  }
  for (const auto mode :
       {CUDNN_ACTIVATION_SIGMOID, CUDNN_ACTIVATION_TANH, CUDNN_ACTIVATION_ELU, CUDNN_ACTIVATION_SWISH}) {
    CHECK(std::isnan(activated(mode, CUDNN_NOT_PROPAGATE_NAN, NAN)));
  }
  CHECK(activated(CUDNN_ACTIVATION_CLIPPED_RELU, CUDNN_PROPAGATE_NAN, 7) == 6);
  CHECK(activated(CUDNN_ACTIVATION_ELU, CUDNN_PROPAGATE_NAN, -0x1p-30F) == -6 * 0x1p-30F);
}

TEST_CASE("An activation's gradient needs only one of x and y") {
  const DNNSHIM_OWNED(Activation) activation;
  const Tensor one(kFloat, {1, 1, 1});
  const float half = 0.5F;
  const float dy = 4;
  float dx = 0;
  const auto with_x = [&] {
    return cudnnActivationBackward(CpuHandle(), activation, &kOne, nullptr, nullptr, one, &dy, one, &half,
                                   &kZero, one, &dx);
  };
  cudnnSetActivationDescriptor(activation, CUDNN_ACTIVATION_RELU, CUDNN_PROPAGATE_NAN, 0);
  CHECK(with_x() == kSuccess);
  CHECK(dx == 4);
  cudnnSetActivationDescriptor(activation, CUDNN_ACTIVATION_TANH, CUDNN_PROPAGATE_NAN, 0);
  CHECK(with_x() == CUDNN_STATUS_BAD_PARAM);
  CHECK(last_error() == "cudnnActivationBackward: the descriptor of y is null");
  CHECK(cudnnActivationBackward(CpuHandle(), activation, &kOne, one, &half, one, &dy, nullptr, nullptr,
                                &kZero, one, &dx) == kSuccess);
  CHECK(dx == 3);
}

TEST_CASE("AddTensor broadcasts along any dimension of 1") {
  const Floats a = counting(10);
  Floats c(120, 100);
  REQUIRE(cudnnAddTensor(CpuHandle(), &kOne, Tensor(kFloat, {5, 1, 1, 2}), a.data(), &kOne,
                         Tensor(kFloat, {5, 4, 3, 2}), c.data()) == kSuccess);
  for (int i = 0; i < 120; ++i) REQUIRE(c[i] == 100 + a[i / 24 * 2 + i % 2]);
  CHECK(cudnnAddTensor(CpuHandle(), &kOne, Tensor(kFloat, {5, 2, 1, 1}), a.data(), &kOne,
                       Tensor(kFloat, {5, 4, 3, 2}), c.data()) == CUDNN_STATUS_BAD_PARAM);
  CHECK(last_error() == "cudnnAddTensor: a is 5x2x1x1, which does not broadcast to c, 5x4x3x2");
}

TEST_CASE("A transform takes negative and overlapping strides, and rank 2") {
  const Floats x = counting(6);
  Floats y(6);
  const Tensor packed(kFloat, {2, 3});
  REQUIRE(cudnnTransformTensor(CpuHandle(), &kOne, Tensor(kFloat, {2, 3}, std::vector{3, -1}), &x[2], &kZero,
                               packed, y.data()) == kSuccess);
  CHECK(y == Floats{3, 2, 1, 6, 5, 4});
  REQUIRE(cudnnTransformTensor(CpuHandle(), &kOne, Tensor(kFloat, {2, 3}, std::vector{1, 1}), x.data(),
                               &kZero, packed, y.data()) == kSuccess);
  CHECK(y == Floats{1, 2, 3, 2, 3, 4});
}

TEST_CASE("Folding puts the phases outside the channels, and unfolding undoes it") {
  const DNNSHIM_OWNED(TensorTransform) transform;
  const Tensor plain(kFloat, {1, 2, 3, 3});
  const Tensor folded;
  const std::array<std::uint32_t, 2> folds{2, 2};
  const Floats x = counting(18);
  Floats y(32, -1);
  cudnnSetTensorTransformDescriptor(transform, 4, CUDNN_TENSOR_NCHW, nullptr, nullptr, folds.data(),
                                    CUDNN_TRANSFORM_FOLD);
  REQUIRE(cudnnInitTransformDest(transform, plain, folded, nullptr) == kSuccess);
  REQUIRE(cudnnTransformTensorEx(CpuHandle(), transform, &kOne, plain, x.data(), &kZero, folded, y.data()) ==
          kSuccess);
  CHECK(y == Floats{1, 3, 7, 9, 10, 12, 16, 18, 2, 0, 8, 0, 11, 0, 17, 0,
                    4, 6, 0, 0, 13, 15, 0,  0,  5, 0, 0, 0, 14, 0, 0,  0});

  const std::array crop{0, 0, -1, -1};
  Floats back(18);
  cudnnSetTensorTransformDescriptor(transform, 4, CUDNN_TENSOR_NCHW, nullptr, crop.data(), folds.data(),
                                    CUDNN_TRANSFORM_UNFOLD);
  REQUIRE(cudnnTransformTensorEx(CpuHandle(), transform, &kOne, folded, y.data(), &kZero, plain,
                                 back.data()) == kSuccess);
  CHECK(back == x);
}

// ---- Dropout

class Dropper {
 public:
  static constexpr int kElements = 1 << 14;

  Dropper() {
    std::size_t bytes = 0;
    REQUIRE(cudnnDropoutGetStatesSize(handle, &bytes) == kSuccess);
    states.resize(bytes);
  }

  void seed(unsigned long long value, float rate = 0.5F) {
    REQUIRE(cudnnSetDropoutDescriptor(descriptor, handle, rate, states.data(), states.size(), value) ==
            kSuccess);
  }

  Floats draw() {
    const Tensor tensor(kFloat, {1, kElements, 1});
    Floats y(kElements, 1);
    REQUIRE(cudnnDropoutForward(handle, descriptor, tensor, y.data(), tensor, y.data(), reserve.data(),
                                reserve.size()) == kSuccess);
    return y;
  }

  CpuHandle handle;
  DNNSHIM_OWNED(Dropout) descriptor;
  std::vector<char> states;
  std::vector<char> reserve = std::vector<char>(kElements / 8);
};

// Two fair masks agree in half their elements, give or take 64.
bool are_unrelated(const Floats& first, const Floats& second, int shift = 0) {
  int agreeing = 0;
  for (int i = 0; i < Dropper::kElements; ++i)
    agreeing += first[i] == second[(i + shift) % Dropper::kElements] ? 1 : 0;
  return std::abs(agreeing - Dropper::kElements / 2) < 5 * 64;
}

TEST_CASE("Our Philox gives the published answers") {
  CHECK(cuda::philox({}, 0) == cuda::PhiloxWords{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  CHECK(cuda::philox({~0U, ~0U, ~0U, ~0U}, ~0ULL) ==
        cuda::PhiloxWords{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
}

TEST_CASE("A seed gives the same masks again, and each call, seed and element draws anew") {
  Dropper dropper;
  dropper.seed(7);
  const Floats first = dropper.draw();
  const Floats second = dropper.draw();
  CHECK(are_unrelated(first, second));
  for (const int shift : {1, 2, 8, 32}) CHECK(are_unrelated(first, first, shift));
  for (const unsigned long long other : {8ULL, 7 + (1ULL << 32)}) {
    dropper.seed(other);
    CHECK(are_unrelated(first, dropper.draw()));
  }
  dropper.seed(7);
  CHECK(dropper.draw() == first);
  CHECK(dropper.draw() == second);
}

TEST_CASE("Restored states go on where they were, and null states keep the old ones") {
  Dropper dropper;
  Dropper copy;
  dropper.seed(7);
  dropper.draw();
  copy.states = dropper.states;
  REQUIRE(cudnnRestoreDropoutDescriptor(copy.descriptor, copy.handle, 0.5F, copy.states.data(),
                                        copy.states.size(), 7) == kSuccess);
  CHECK(copy.draw() == dropper.draw());

  float rate = 0;
  void* states = nullptr;
  unsigned long long seed = 0;
  REQUIRE(cudnnSetDropoutDescriptor(copy.descriptor, copy.handle, 1, nullptr, 0, 9) == kSuccess);
  REQUIRE(cudnnGetDropoutDescriptor(copy.descriptor, copy.handle, &rate, &states, &seed) == kSuccess);
  CHECK((rate == 1 && states == copy.states.data() && seed == 9));
  CHECK(copy.draw() == Floats(Dropper::kElements));
  CHECK(cudnnRestoreDropoutDescriptor(copy.descriptor, copy.handle, 1, nullptr, 0, 9) ==
        CUDNN_STATUS_BAD_PARAM);
}

TEST_CASE("Dropout pairs elements off in NCHW order, whatever their shapes and layouts") {
  Dropper dropper;
  dropper.seed(7);
  const Floats packed = dropper.draw();
  const Floats dy(Dropper::kElements, 1);
  Floats dx(Dropper::kElements);
  REQUIRE(cudnnDropoutBackward(dropper.handle, dropper.descriptor, Tensor(kFloat, {Dropper::kElements, 1}),
                               dy.data(), Tensor(kFloat, {1, 128, 8, 16}, CUDNN_TENSOR_NHWC), dx.data(),
                               dropper.reserve.data(), dropper.reserve.size()) == kSuccess);
  for (int i = 0; i < Dropper::kElements; ++i) REQUIRE(dx[i % 128 * 128 + i / 128] == packed[i]);
}

TEST_CASE("An unset descriptor needs no reserve space") {
  std::size_t bytes = 1;
  CHECK(cudnnDropoutGetReserveSpaceSize(Tensor(), &bytes) == kSuccess);
  CHECK(bytes == 0);
}

}  // namespace
}  // namespace dnnshim::test
