// Queries and refusals launch nothing, so a handle that only claims a GPU shows who would compute.
#include <span>

#include "cuda/device.h"
#include "kernels/cards.h"
#include "ops/convolution/entry_points.h"
#include "ops/convolution/route.h"
#include "ops/convolution/search.h"
#include "support/catch.h"

namespace dnnshim::test {
namespace {

struct RoutedLayer {
  cudnnContext handle;
  cudnnTensorStruct x, y;
  cudnnFilterStruct w;
  cudnnConvolutionStruct descriptor;

  RoutedLayer(bool is_depthwise, bool has_cudnn) {
    handle.device = std::make_shared<cuda::Device>(cuda::Device{0, kHopperFacts});
    handle.finds_real_library = [] { return true; };
    if (!has_cudnn) handle.settings.forwarding.obstacle = "forwarding is off";

    const std::array x_dims{32, is_depthwise ? 64 : 3, 112, 112};
    const std::array y_dims{32, 64, 56, 56};
    REQUIRE(describe_packed(CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF, 4, x_dims.data(), x).ok());
    REQUIRE(describe_packed(CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF, 4, y_dims.data(), y).ok());
    static_cast<FilterDescriptor&>(w) = {
        CUDNN_DATA_HALF, CUDNN_TENSOR_NHWC, 4, {64, is_depthwise ? 1 : 3, 3, 3}};
    static_cast<ConvolutionDescriptor&>(descriptor) = {
        2, {1, 1}, {2, 2}, {1, 1}, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT, is_depthwise ? 64 : 1};
  }

  convolution::Described described(convolution::Direction direction) const {
    return {direction, &descriptor, &x, &w, &y};
  }
};

bool is_left_to_cudnn(const Status& status) {
  return status.source() == Status::Source::declined && status.message().empty();
}

TEST_CASE("Beside cuDNN, id 0 is forwarded where we win only with a workspace") {
  using enum convolution::Direction;
  const bool is_depthwise = GENERATE(false, true);
  const bool has_cudnn = GENERATE(false, true);
  const convolution::Direction direction = GENERATE(forward, backward_data, backward_filter);
  CAPTURE(is_depthwise, has_cudnn, direction);
  RoutedLayer layer(is_depthwise, has_cudnn);
  const bool forwards_id_zero = has_cudnn && (!is_depthwise || direction == backward_filter);

  convolution::Finding finding;
  REQUIRE(convolution::search(&layer.handle, layer.described(direction), {}, 100, nullptr, &finding, finding)
              .ok());
  REQUIRE(finding.count == convolution::algorithm_count(direction));
  int without_workspace = 0;
  for (const auto& [algorithm, outcome] : std::span(finding.results.data(), finding.count)) {
    std::size_t bytes = 1;
    const Status status =
        convolution::measure_workspace(&layer.handle, layer.described(direction), algorithm, &bytes);
    if (algorithm == 0 && forwards_id_zero) {
      CHECK(is_left_to_cudnn(status));
      CHECK(outcome.status == CUDNN_STATUS_NOT_SUPPORTED);
      CHECK(finding.results[finding.count - 1].algorithm == 0);
    } else {
      CHECK(status.ok());
      CHECK(outcome.status == CUDNN_STATUS_SUCCESS);
      CHECK(outcome.choice.workspace == bytes);
      without_workspace += static_cast<int>(bytes == 0);
    }
  }
  CHECK(without_workspace > 0);
}

TEST_CASE("Beside cuDNN, a card without clusters forwards the bias gradient") {
  const bool has_cudnn = GENERATE(false, true);
  RoutedLayer layer(false, has_cudnn);
  CHECK(convolution::require_our_bias_gradient(&layer.handle).ok());
  layer.handle.device = std::make_shared<cuda::Device>(cuda::Device{0, kTuringFacts});
  const Status status = convolution::require_our_bias_gradient(&layer.handle);
  CHECK((has_cudnn ? is_left_to_cudnn(status) : status.ok()));
}

TEST_CASE("A call with id 0 goes where its workspace query went") {
  RoutedLayer layer(false, true);
  auto& [handle, x, y, w, descriptor] = layer;
  const float one = 1;
  float data = 0;
  CHECK(is_left_to_cudnn(convolution::forward(&handle, &one, &x, &data, &w, &data, &descriptor, {}, nullptr,
                                              0, &one, &y, &data)));
  CHECK(is_left_to_cudnn(convolution::backward_data(&handle, &one, &w, &data, &y, &data, &descriptor, {},
                                                    nullptr, 0, &one, &x, &data)));
  CHECK(is_left_to_cudnn(convolution::backward_filter(&handle, &one, &x, &data, &y, &data, &descriptor, {},
                                                      nullptr, 0, &one, &w, &data)));
}

}  // namespace
}  // namespace dnnshim::test
