// Queries and refusals launch nothing, so a handle that only claims a GPU shows who would compute.
#include <span>

#include "cuda/device.h"
#include "kernels/cards.h"
#include "kernels/convolution/cases.h"
#include "ops/convolution/algorithms.h"
#include "ops/convolution/entry_points.h"
#include "ops/convolution/route.h"
#include "ops/convolution/routing_policy.h"
#include "ops/convolution/search.h"
#include "support/catch.h"

namespace dnnshim::test {
namespace {

struct RoutedLayer {
  cuda::Device device{0, kHopperFacts};
  cudnnContext handle;
  cudnnTensorStruct x, y;
  cudnnFilterStruct w;
  cudnnConvolutionStruct descriptor;

  RoutedLayer(bool is_depthwise, bool has_cudnn) {
    handle.device_of_stream = [this](cudaStream_t) -> const cuda::Device& { return device; };
    handle.finds_real_library = [] { return true; };
    handle.real_library_convolves = [](auto&, int, auto&, auto&, auto&, auto&) { return true; };
    if (!has_cudnn) handle.settings.forwarding.why_off = "forwarding is off";

    const std::array x_dims{32, is_depthwise ? 64 : 3, 112, 112};
    const std::array y_dims{32, 64, 56, 56};
    REQUIRE(describe_packed(CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF, 4, x_dims.data(), x).ok());
    REQUIRE(describe_packed(CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF, 4, y_dims.data(), y).ok());
    static_cast<FilterDescriptor&>(w) = {
        CUDNN_DATA_HALF, CUDNN_TENSOR_NHWC, 4, {64, is_depthwise ? 1 : 3, 3, 3}};
    static_cast<ConvolutionDescriptor&>(descriptor) = {
        2, {1, 1}, {2, 2}, {1, 1}, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT, is_depthwise ? 64 : 1};
  }

  // With a padding that keeps the image's size.
  void reshape(cudnnDataType_t type, int batch, int channels, int size, int filters, int window,
               int groups = 1, cudnnTensorFormat_t layout = CUDNN_TENSOR_NCHW) {
    const std::array x_dims{batch, channels, size, size};
    const std::array y_dims{batch, filters, size, size};
    REQUIRE(describe_packed(layout, type, 4, x_dims.data(), x).ok());
    REQUIRE(describe_packed(layout, type, 4, y_dims.data(), y).ok());
    static_cast<FilterDescriptor&>(w) = {type, layout, 4, {filters, channels / groups, window, window}};
    static_cast<ConvolutionDescriptor&>(descriptor) = {
        2, {window / 2, window / 2}, {1, 1}, {1, 1}, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT, groups};
  }

  Status choose(convolution::Direction direction, int algorithm, std::size_t bytes,
                convolution::Choice& choice) {
    convolution::Problem problem;
    DNNSHIM_TRY(check(described(direction), problem));
    return choose_within(handle, problem, algorithm, {this, bytes}, choice);
  }

  bool uses_tensor_cores(convolution::Direction direction, int algorithm) {
    convolution::Choice choice;
    REQUIRE(choose(direction, algorithm, convolution::kAnyWorkspace, choice).ok());
    const std::string_view name = convolution::methods()[choice.method].name;
    return name == "narrow" || name == "halo" || name == "dense";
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
  layer.device.facts = kTuringFacts;
  const Status status = convolution::require_our_bias_gradient(&layer.handle);
  CHECK((has_cudnn ? is_left_to_cudnn(status) : status.ok()));
}

TEST_CASE("A convolution that cuDNN refuses is ours, and it is asked only about unusual ones") {
  RoutedLayer layer(false, true);
  const convolution::Described described = layer.described(convolution::Direction::forward);
  layer.reshape(CUDNN_DATA_HALF, 1, 514, 2048, 1, 3);
  CHECK(is_left_to_cudnn(convolution::require_ours(&layer.handle, described)));
  layer.handle.real_library_convolves = [](auto&, int, auto&, auto&, auto&, auto&) { return false; };
  for (const int algorithm : {0, 1})
    CHECK(convolution::require_ours(&layer.handle, described, algorithm).ok());
  layer.reshape(CUDNN_DATA_HALF, 1, 514, 64, 1, 3);
  CHECK(is_left_to_cudnn(convolution::require_ours(&layer.handle, described)));
}

TEST_CASE("f32 stays f32 on small layers, with few channels, and on the ids where it does in cuDNN") {
  using enum convolution::Direction;
  const convolution::Direction direction = GENERATE(forward, backward_data, backward_filter);
  CAPTURE(direction);
  RoutedLayer layer(false, false);
  for (const int channels : {1, 3, 8}) {
    layer.reshape(CUDNN_DATA_FLOAT, 1, channels, 4, 3, 1);
    CHECK_FALSE(layer.uses_tensor_cores(direction, 1));
    layer.reshape(CUDNN_DATA_FLOAT, 16, channels, 56, 32, 3);
    CHECK_FALSE(layer.uses_tensor_cores(direction, 1));
  }
  layer.reshape(CUDNN_DATA_FLOAT, 32, 64, 56, 64, 3);
  for (int algorithm = 0; algorithm < convolution::algorithm_count(direction); ++algorithm) {
    const bool is_unimplemented = direction != backward_data && algorithm == (direction == forward ? 3 : 4);
    if (!is_unimplemented) CHECK(layer.uses_tensor_cores(direction, algorithm) == (algorithm == 1));
  }
  layer.reshape(CUDNN_DATA_HALF, 32, 64, 56, 64, 3);
  CHECK(layer.uses_tensor_cores(direction, 5));
}

TEST_CASE("Beside cuDNN, a graph's convolution is ours only on Hopper, in a class that wins") {
  RoutedLayer layer(false, true);
  const auto wins = [&](std::string_view method, const DeviceFacts& facts) {
    convolution::Problem problem;
    REQUIRE(check(layer.described(convolution::Direction::forward), problem).ok());
    return beats_cudnn_in_graph(problem, method, facts);
  };
  layer.reshape(CUDNN_DATA_HALF, 32, 64, 56, 64, 3);
  CHECK(wins("halo", kHopperFacts));
  CHECK_FALSE(wins("halo", kTuringFacts));
  CHECK_FALSE(wins("general", kHopperFacts));
  layer.reshape(CUDNN_DATA_HALF, 32, 64, 56, 64, 1);
  CHECK_FALSE(wins("halo", kHopperFacts));
  layer.reshape(CUDNN_DATA_HALF, 32, 64, 56, 64, 3, 64);
  CHECK(wins("depthwise", kHopperFacts));
  layer.reshape(CUDNN_DATA_HALF, 1, 64, 8, 64, 3, 64);
  CHECK_FALSE(wins("depthwise", kHopperFacts));
}

TEST_CASE("Beside cuDNN, a layer in no class is ours where it is estimated to win") {
  RoutedLayer layer(false, true);
  const auto wins = [&](convolution::Direction direction, cudnnDataType_t type) {
    layer.reshape(type, 32, 320, 64, 320, 3);
    convolution::Problem problem;
    REQUIRE(check(layer.described(direction), problem).ok());
    return beats_cudnn_in_graph(problem, "halo", kHopperFacts);
  };
  CHECK(wins(convolution::Direction::backward_filter, CUDNN_DATA_FLOAT));
  CHECK_FALSE(wins(convolution::Direction::forward, CUDNN_DATA_FLOAT));
}

TEST_CASE("Beside cuDNN, the layers on which it beats its estimate are left to it") {
  using enum convolution::Direction;
  const auto [direction, channels, filters, axes, groups, is_nhwc] =
      GENERATE(table<convolution::Direction, int, int, std::vector<convolution::Axis>, int, bool>({
          {backward_data, 4, 1280, {{1}, {3000, 11, 1, 1, 5, 5}}, 1, false},
          {backward_filter, 512, 512, {{16, 4, 2, 1, 1, 1}, {16, 4, 2, 1, 1, 1}}, 8, true},
      }));
  convolution::Problem problem{.direction = direction,
                               .type = is_nhwc ? ElementType::bf16 : ElementType::f32,
                               .batch = 16,
                               .channels = channels,
                               .filters = filters,
                               .groups = groups,
                               .axes = {axes[0], axes[1]}};
  lay_out(problem, is_nhwc);
  CHECK_FALSE(beats_cudnn_in_graph(problem, "halo", kHopperFacts));
}

TEST_CASE("Beside cuDNN, a first layer of 11x11 is ours but for its data gradient") {
  const convolution::Axis axis{224, 11, 4, 1, 2, 2};
  convolution::Problem problem{.batch = 64, .channels = 3, .filters = 64, .axes = {axis, axis}};
  lay_out(problem, false);
  CHECK(beats_cudnn_in_graph(problem, "narrow", kHopperFacts));
  problem.direction = convolution::Direction::backward_data;
  CHECK_FALSE(beats_cudnn_in_graph(problem, "narrow", kHopperFacts));
}

TEST_CASE("Beside cuDNN, a dilated depthwise layer is ours in bf16 NHWC, and in NCHW if its runs are long") {
  const auto [type, is_nhwc, dilation, wins] = GENERATE(table<ElementType, bool, int, bool>({
      {ElementType::bf16, true, 18, true},
      {ElementType::f16, true, 2, false},
      {ElementType::bf16, false, 6, true},
      {ElementType::bf16, false, 12, false},
  }));
  const convolution::Axis axis{33, 3, 1, dilation, dilation, dilation};
  convolution::Problem problem{
      .type = type, .batch = 16, .channels = 1024, .filters = 1024, .groups = 1024, .axes = {axis, axis}};
  lay_out(problem, is_nhwc);
  CHECK(beats_cudnn_in_graph(problem, "depthwise", kHopperFacts) == wins);
}

TEST_CASE("Beside cuDNN, a strided TF32 layer needs a wider margin on the halo kernels") {
  convolution::Problem problem{
      .batch = 4, .channels = 640, .filters = 48, .axes = {convolution::Axis{224, 2, 2}, {80, 2, 2}}};
  lay_out(problem, false);
  CHECK_FALSE(beats_cudnn_in_graph(problem, "halo", kHopperFacts));
}

TEST_CASE("Only id 0 may borrow a workspace, and it asks for none") {
  RoutedLayer layer(false, false);
  layer.reshape(CUDNN_DATA_HALF, 32, 64, 56, 64, 3);
  for (const int algorithm : {0, 1, 4}) {
    convolution::Choice choice;
    REQUIRE(
        layer.choose(convolution::Direction::backward_filter, algorithm, convolution::kAnyWorkspace, choice)
            .ok());
    CHECK(choice.may_borrow == (algorithm == 0));
    CHECK((choice.workspace == 0) == (algorithm == 0));
  }
}

TEST_CASE("A workspace that was sized for a larger image serves every smaller one") {
  constexpr auto kDirection = convolution::Direction::backward_filter;
  RoutedLayer layer(true, false);
  int outgrown = 0;
  for (int largest = 8; largest <= 128; largest += 8) {
    layer.reshape(CUDNN_DATA_FLOAT, 32, 24, largest, 24, 3, 24);
    std::size_t bytes = 0;
    REQUIRE(convolution::measure_workspace(&layer.handle, layer.described(kDirection), 1, &bytes).ok());
    for (int size = 1; size < largest; ++size) {
      layer.reshape(CUDNN_DATA_FLOAT, 32, 24, size, 24, 3, 24);
      convolution::Choice choice;
      REQUIRE(layer.choose(kDirection, 1, convolution::kAnyWorkspace, choice).ok());
      outgrown += static_cast<int>(choice.workspace > bytes);
      REQUIRE(layer.choose(kDirection, 1, bytes, choice).ok());
      CHECK(choice.workspace <= bytes);
    }
  }
  CHECK(outgrown > 0);
}

TEST_CASE("A layer that wants a workspace only for split-K runs with none") {
  RoutedLayer layer(false, false);
  layer.device.facts.tensor_cores = TensorCores::ampere;
  layer.reshape(CUDNN_DATA_HALF, 2, 512, 7, 512, 3, 1, CUDNN_TENSOR_NHWC);
  for (const std::size_t bytes : {convolution::kAnyWorkspace, std::size_t{0}}) {
    convolution::Choice choice;
    REQUIRE(layer.choose(convolution::Direction::forward, 1, bytes, choice).ok());
    CHECK(convolution::methods()[choice.method].name == (bytes > 0 ? "dense_split" : "dense"));
  }
}

TEST_CASE("A call with id 0 goes where its workspace query went") {
  RoutedLayer layer(false, true);
  auto& [device, handle, x, y, w, descriptor] = layer;
  const float one = 1;
  float data = 0;
  CHECK(is_left_to_cudnn(check_and_run(convolution::forward(&handle, &one, &x, &data, &w, &data, &descriptor,
                                                            {}, nullptr, 0, &one, &y, &data))));
  CHECK(is_left_to_cudnn(check_and_run(convolution::backward_data(
      &handle, &one, &w, &data, &y, &data, &descriptor, {}, nullptr, 0, &one, &x, &data))));
  CHECK(is_left_to_cudnn(check_and_run(convolution::backward_filter(
      &handle, &one, &x, &data, &y, &data, &descriptor, {}, nullptr, 0, &one, &w, &data))));
}

}  // namespace
}  // namespace dnnshim::test
