#include <cmath>

#include "library/convolution_fixtures.h"

namespace dnnshim::test {
namespace {

constexpr cudnnStatus_t kBadParam = CUDNN_STATUS_BAD_PARAM;
constexpr cudnnStatus_t kNotSupported = CUDNN_STATUS_NOT_SUPPORTED;

void reshape(cudnnTensorDescriptor_t tensor, const Ints& dims, cudnnDataType_t type = CUDNN_DATA_FLOAT) {
  REQUIRE(cudnnSetTensorNdDescriptorEx(tensor, CUDNN_TENSOR_NCHW, type, static_cast<int>(dims.size()),
                                       dims.data()) == kSuccess);
}

// Two 2x2 filters over one 2x3 image. A test may change any part before it makes a call.
struct Layer {
  cudnnStatus_t forward() {
    return cudnnConvolutionForward(handle, alpha, x_desc, x.data(), w_desc, w_data, convolution,
                                   static_cast<cudnnConvolutionFwdAlgo_t>(algorithm), nullptr, 0, &beta,
                                   y_desc, y.data());
  }
  cudnnStatus_t backward_data() {
    return cudnnConvolutionBackwardData(handle, alpha, w_desc, w_data, y_desc, y.data(), convolution,
                                        static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm), nullptr, 0,
                                        &beta, x_desc, x.data());
  }
  cudnnStatus_t backward_filter() {
    return cudnnConvolutionBackwardFilter(handle, alpha, x_desc, x.data(), y_desc, y.data(), convolution,
                                          static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm), nullptr, 0,
                                          &beta, w_desc, w_data);
  }
  cudnnStatus_t backward_bias() {
    return cudnnConvolutionBackwardBias(handle, alpha, y_desc, y.data(), &beta, bias_desc, bias.data());
  }
  cudnnStatus_t fused(const float* z) {
    return cudnnConvolutionBiasActivationForward(handle, alpha, x_desc, x.data(), w_desc, w_data, convolution,
                                                 static_cast<cudnnConvolutionFwdAlgo_t>(algorithm), nullptr,
                                                 0, &beta, y_desc, z, bias_desc, bias.data(), activation,
                                                 y_desc, y.data());
  }

  CpuHandle handle;
  Tensor x_desc{CUDNN_DATA_FLOAT, {1, 1, 2, 3}};
  Filter w_desc{{2, 1, 2, 2}};
  Tensor y_desc{CUDNN_DATA_FLOAT, {1, 2, 1, 2}};
  Tensor bias_desc{CUDNN_DATA_FLOAT, {1, 2, 1, 1}};
  Convolution convolution;
  Activation activation;
  Floats x{1, 2, 3, 4, 5, 6};
  Floats w{1, 2, 3, 4, -1, 0, 0, 0};
  Floats y{1, 10, 100, 1000};
  Floats bias{3, 1.5};
  float* w_data = w.data();
  const float* alpha = &kOne;
  float beta = 0;
  int algorithm = 1;
};

TEST_CASE("Every algorithm id convolves, with no workspace") {
  for (int id = 0; id < CUDNN_CONVOLUTION_FWD_ALGO_COUNT; ++id) {
    Layer layer;
    layer.y = Floats(4, NAN);
    layer.algorithm = id;
    CHECK(layer.forward() == kSuccess);
    CHECK(layer.y == Floats{37, 47, -1, -2});
  }
  for (int id = 0; id < CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT; ++id) {
    Layer layer;
    layer.algorithm = id;
    CHECK(layer.backward_data() == kSuccess);
    CHECK(layer.x == Floats{-99, -988, 20, 3, 34, 40});
  }
  for (int id = 0; id < CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT; ++id) {
    Layer layer;
    layer.algorithm = id;
    CHECK(layer.backward_filter() == kSuccess);
    CHECK(layer.w == Floats{21, 32, 54, 65, 2100, 3200, 5400, 6500});
  }
}

TEST_CASE("A true convolution flips the filter, and alpha and beta blend") {
  const float two = 2;
  Layer layer;
  layer.alpha = &two;
  layer.beta = -1;
  CHECK(layer.backward_bias() == kSuccess);
  CHECK(layer.bias == Floats{19, 2198.5});
  layer.convolution.set(0, CUDNN_CONVOLUTION);
  CHECK(layer.forward() == kSuccess);
  CHECK(layer.y == Floats{45, 56, -110, -1012});
}

TEST_CASE("The fused convolution adds z and the bias, and then activates") {
  Layer layer;
  layer.beta = 0.5;
  Floats z{2, -200, 4, -8};
  CHECK(layer.fused(z.data()) == kSuccess);
  CHECK(layer.y == Floats{41, 0, 2.5, 0});
  layer.activation.set(CUDNN_ACTIVATION_IDENTITY);
  CHECK(layer.fused(layer.y.data()) == kSuccess);
  CHECK(layer.y == Floats{60.5, 50, 1.75, -0.5});

  z[0] = NAN;
  layer.activation.set(CUDNN_ACTIVATION_RELU);
  CHECK(layer.fused(z.data()) == kSuccess);
  CHECK(std::isnan(layer.y[0]));
  layer.beta = 0;
  CHECK(layer.fused(z.data()) == kSuccess);
  CHECK(layer.y == Floats{40, 50, 0.5, 0});
}

TEST_CASE("A wrong bias or activation is refused as in cuDNN") {
  Layer layer;
  const Floats z(4);
  CHECK(layer.fused(nullptr) == kBadParam);
  layer.activation.set(CUDNN_ACTIVATION_TANH);
  CHECK(layer.fused(z.data()) == kNotSupported);
  layer.activation.set(CUDNN_ACTIVATION_RELU);
  reshape(layer.bias_desc, {1, 1, 1, 2});
  CHECK(layer.fused(z.data()) == CUDNN_STATUS_NOT_SUPPORTED_SHAPE);
  CHECK(layer.backward_bias() == kBadParam);
  CHECK_THAT(last_error(), ContainsSubstring("db is 1x1x1x2 but must be 1x2x1x1"));
  reshape(layer.bias_desc, {1, 2, 1, 1}, CUDNN_DATA_HALF);
  CHECK(layer.fused(z.data()) == CUDNN_STATUS_NOT_SUPPORTED_DATA_TYPE);
  CHECK(layer.backward_bias() == kBadParam);
  CHECK((layer.y == Layer().y && layer.bias == Layer().bias));
}

TEST_CASE("The channels decide the number of groups") {
  Layer layer;
  reshape(layer.x_desc, {1, 2, 1, 3});
  layer.w_desc.set({2, 1, 1, 2});
  CHECK(layer.forward() == kSuccess);
  CHECK(layer.y == Floats{5, 8, 32, 39});
}

TEST_CASE("Im2Col gives a row for each tap") {
  Layer layer;
  Floats columns(8);
  const auto fill = [&] {
    return cudnnIm2Col(layer.handle, layer.x_desc, layer.x.data(), layer.w_desc, layer.convolution,
                       columns.data());
  };
  CHECK(fill() == kSuccess);
  CHECK(columns == Floats{1, 2, 2, 3, 4, 5, 5, 6});
  layer.convolution.set(0, CUDNN_CONVOLUTION);
  CHECK(fill() == kSuccess);
  CHECK(columns == Floats{5, 6, 4, 5, 2, 3, 1, 2});
}

TEST_CASE("A search lists every algorithm once, as a success that needs no memory") {
  Layer layer;
  int most = 0;
  int count = 0;
  REQUIRE(cudnnGetConvolutionForwardAlgorithmMaxCount(layer.handle, &most) == kSuccess);
  std::vector<cudnnConvolutionFwdAlgoPerf_t> found(most + 1);
  REQUIRE(cudnnSetConvolutionMathType(layer.convolution, CUDNN_FMA_MATH) == kSuccess);
  REQUIRE(cudnnFindConvolutionForwardAlgorithm(layer.handle, layer.x_desc, layer.w_desc, layer.convolution,
                                               layer.y_desc, most + 1, &count, found.data()) == kSuccess);
  REQUIRE(count == most);
  unsigned seen = 0;
  for (int i = 0; i < count; ++i) {
    const cudnnConvolutionFwdAlgoPerf_t& one = found[i];
    std::size_t bytes = 1;
    CHECK(cudnnGetConvolutionForwardWorkspaceSize(layer.handle, layer.x_desc, layer.w_desc, layer.convolution,
                                                  layer.y_desc, one.algo, &bytes) == kSuccess);
    CHECK((one.status == kSuccess && one.time > 0 && one.memory == 0 && bytes == 0));
    CHECK((one.determinism == CUDNN_DETERMINISTIC && one.mathType == CUDNN_FMA_MATH));
    seen |= 1U << one.algo;
  }
  CHECK(seen == (1U << CUDNN_CONVOLUTION_FWD_ALGO_COUNT) - 1);

  std::array<cudnnConvolutionBwdDataAlgoPerf_t, 2> data{};
  const auto suggest = [&](int requested) {
    return cudnnGetConvolutionBackwardDataAlgorithm_v7(layer.handle, layer.w_desc, layer.y_desc,
                                                       layer.convolution, layer.x_desc, requested, &count,
                                                       data.data());
  };
  CHECK((suggest(0) == kSuccess && count == 0));
  CHECK(suggest(1) == kSuccess);
  CHECK((count == 1 && data[0].algo == CUDNN_CONVOLUTION_BWD_DATA_ALGO_1 && data[1].time == 0));

  // The Ex form runs on the caller's tensors.
  cudnnConvolutionBwdFilterAlgoPerf_t best{};
  CHECK(cudnnFindConvolutionBackwardFilterAlgorithmEx(
            layer.handle, layer.x_desc, layer.x.data(), layer.y_desc, layer.y.data(), layer.convolution,
            layer.w_desc, layer.w_data, 1, &count, &best, nullptr, 0) == kSuccess);
  CHECK(layer.w == Floats{21, 32, 54, 65, 2100, 3200, 5400, 6500});
}

// The statuses are those of cuDNN 9.19 on an H200.
TEST_CASE("A misused convolution names the cause and writes nothing") {
  struct Misuse {
    void (*apply)(Layer&);
    cudnnStatus_t status;
    const char* cause;
  };
  const Misuse misuses[] = {
      {[](Layer& l) { l.alpha = nullptr; }, kBadParam, "alpha is null"},
      {[](Layer& l) { l.w_data = nullptr; }, kBadParam, "w is null"},
      {[](Layer& l) { l.algorithm = 8; }, kNotSupported, "unknown algorithm 8"},
      {[](Layer& l) {
         reshape(l.y_desc, {1, 2, 1, 3});
       },
       kBadParam, "must be 1x2x1x2"},
      {[](Layer& l) {
         reshape(l.x_desc, {1, 1, 2, 3, 1});
       },
       kBadParam, "rank 5"},
      {[](Layer& l) {
         l.w_desc.set({2, 1, 3, 2});
       },
       kBadParam, "larger than the padded image"},
      {[](Layer& l) {
         l.w_desc.set({2, 2, 2, 2});
       },
       kBadParam, "no multiple of the 2"},
      {[](Layer& l) {
         l.w_desc.set({2, 1, 2, 2}, CUDNN_DATA_HALF);
       },
       kNotSupported, "data types differ"},
      {[](Layer& l) { l.convolution.set(0, CUDNN_CONVOLUTION, CUDNN_DATA_HALF); }, kNotSupported,
       "compute type"},
  };
  const Layer untouched;
  for (const Misuse& misuse : misuses) {
    for (const auto call : {&Layer::forward, &Layer::backward_data, &Layer::backward_filter}) {
      CAPTURE(misuse.cause);
      Layer layer;
      misuse.apply(layer);
      CHECK((layer.*call)() == misuse.status);
      CHECK_THAT(last_error(), ContainsSubstring(misuse.cause));
      CHECK((layer.x == untouched.x && layer.w == untouched.w && layer.y == untouched.y));
    }
  }
}

TEST_CASE("Int8 rounds to even and saturates, or gives f32, and only goes forward") {
  Layer layer;
  const std::vector<std::int8_t> x{1, 2, 3, 4, 5, 100};
  const std::vector<std::int8_t> w{1, 0, 0, 0, 0, 0, 0, -3};
  const float half = 0.5F;
  reshape(layer.x_desc, {1, 1, 2, 3}, CUDNN_DATA_INT8);
  layer.w_desc.set({2, 1, 2, 2}, CUDNN_DATA_INT8);
  const auto forward = [&](void* y) {
    return cudnnConvolutionForward(layer.handle, &half, layer.x_desc, x.data(), layer.w_desc, w.data(),
                                   layer.convolution, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM,
                                   nullptr, 0, &layer.beta, layer.y_desc, y);
  };
  CHECK(forward(layer.y.data()) == kNotSupported);
  layer.convolution.set(0, CUDNN_CROSS_CORRELATION, CUDNN_DATA_INT32);
  REQUIRE(forward(layer.y.data()) == kSuccess);
  CHECK(layer.y == Floats{0.5, 1, -7.5, -150});

  reshape(layer.y_desc, {1, 2, 1, 2}, CUDNN_DATA_INT8);
  std::vector<std::int8_t> y(4);
  REQUIRE(forward(y.data()) == kSuccess);
  CHECK(y == std::vector<std::int8_t>{0, 1, -8, -128});
  CHECK(layer.backward_data() == kNotSupported);
  CHECK(layer.backward_filter() == kNotSupported);
  reshape(layer.bias_desc, {1, 2, 1, 1}, CUDNN_DATA_INT8);
  CHECK(layer.fused(layer.y.data()) == CUDNN_STATUS_NOT_SUPPORTED_DATA_TYPE);

  reshape(layer.x_desc, {1, 32'768, 2, 3}, CUDNN_DATA_INT8);
  layer.w_desc.set({2, 32'768, 2, 2}, CUDNN_DATA_INT8);
  CHECK(forward(y.data()) == kNotSupported);
}

}  // namespace
}  // namespace dnnshim::test
