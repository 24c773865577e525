#include "ops/convolution/routing_policy.h"

#include <algorithm>

#include "ops/convolution/cudnn_time.h"
#include "ops/convolution/dense/estimate.h"
#include "ops/convolution/halo/plan.h"

namespace dnnshim::convolution {
namespace {

enum class Kind : std::uint8_t { other, depthwise, first_layer };

// The classes of layer on which our kernels beat cuDNN's. All have square windows, equal strides and no
// dilation. docs/internals/convolution.md has the measurements.
struct LayerClass {
  Kind kind;
  std::int64_t least_window;
  std::int64_t most_window;
  std::int64_t most_stride;
};

constexpr LayerClass kFasterLayers[] = {
    {Kind::depthwise, 3, 3, 2},
    {Kind::depthwise, 5, 5, 2},
    {Kind::depthwise, 7, 7, 2},
    {Kind::first_layer, 3, 7, 2},
};

constexpr std::int64_t kChannelsPerVector = 8;

// Packed NHWC or NCHW, apart from the batch stride.
bool is_packed(const Problem& problem, int tensor, bool channels_last) {
  const Shape shape = problem.shape(tensor);
  std::int64_t stride = 1;
  for (int place = shape.rank - 1; place > 0; --place) {
    const int d = !channels_last ? place : place + 1 == shape.rank ? 1 : place + 1;
    if (shape.dims[d] > 1 && problem.strides[tensor][d] != stride) return false;
    stride *= shape.dims[d];
  }
  return true;
}

bool both_packed(const Problem& problem, bool channels_last) {
  return is_packed(problem, kImage, channels_last) && is_packed(problem, kResult, channels_last);
}

// Larger images may outgrow the sliding-window kernels, and the kernel that then takes them is slower than
// cuDNN.
bool fits_sliding_kernels(const Problem& problem, bool channels_last) {
  constexpr std::int64_t kWidestPlane = 1024;
  constexpr std::int64_t kMostImageBytes = std::int64_t{512} << 20;
  const std::int64_t image_elements = problem.channels * problem.axes[0].size * problem.axes[1].size;
  return image_elements <= kMostImageBytes / size_of(problem.type) &&
         (channels_last || problem.axes[1].size <= kWidestPlane);
}

Kind kind_of(const Problem& problem) {
  if (problem.groups == problem.channels && problem.groups == problem.filters)
    return problem.channels % kChannelsPerVector == 0 ? Kind::depthwise : Kind::other;
  // In f32 the math type could send these to the general method, which loses.
  const bool is_first = problem.groups == 1 && problem.channels == 3 && size_of(problem.type) == 2 &&
                        problem.filters >= 32 && problem.filters <= 64;
  // Without a stride, small forward problems lose too.
  const bool is_unstrided_forward = problem.direction == Direction::forward && problem.axes[0].stride == 1;
  return is_first && !is_unstrided_forward ? Kind::first_layer : Kind::other;
}

// What the classes of the graph API ask of a layer that is packed in one layout.
struct Layer : Problem {
  bool is_nchw;
  std::string_view method;

  bool all_axes(bool (*holds)(const Axis&)) const {
    return std::all_of(axes.begin(), axes.begin() + axis_count, holds);
  }
  bool has_window() const { return shape(kFilter).elements() > filters * (channels / groups); }
  bool is_undilated() const {
    return all_axes([](const Axis& axis) { return axis.dilation == 1; });
  }
  bool is_unstrided() const {
    return all_axes([](const Axis& axis) { return axis.stride == 1; });
  }
  bool is_wgrad() const { return direction == Direction::backward_filter; }
  bool is_16_bit() const { return size_of(type) == 2; }
  std::int64_t width() const { return axes[axis_count - 1].size; }
  std::int64_t positions() const { return shape(kResult).elements() / filters; }
  double products() const {
    return static_cast<double>(positions()) * static_cast<double>(shape(kFilter).elements());
  }

  // A sequence has two axes too, the first of size 1.
  bool is_2d() const { return axis_count == 2 && axes[0].size > 1; }
  bool has_odd_window() const {
    return all_axes([](const Axis& axis) { return axis.window % 2 == 1; });
  }
  std::int64_t output_channels() const { return shape(output()).dims[1]; }

  // Of a depthwise layer. cuDNN has a quick kernel for NHWC in f16, but none in bf16. Ours needs long runs in
  // NCHW.
  bool wins_with_dilation() const {
    return is_unstrided() &&
           (is_nchw ? all_axes([](const Axis& axis) { return axis.size >= 5 * axis.dilation; })
                    : type == ElementType::bf16);
  }

  bool is_plain_dense() const {
    return groups == 1 && has_window() && is_undilated() && is_unstrided() &&
           (method == "halo" || method == "dense") &&
           (is_nchw || (channels % kChannelsPerVector == 0 && filters % kChannelsPerVector == 0));
  }
  bool is_plain_halo() const { return is_plain_dense() && method == "halo"; }
};

// None of the layers of random_layers.py with seeds 3 to 8, or of the benchmarks, lost over 4% in these.
constexpr bool (*kFasterInGraph[])(const Layer&) = {
    // Depthwise, unless it is so small that only the launch counts.
    [](const Layer& it) {
      return it.method == "depthwise" && it.filters == it.channels && it.shape(kImage).elements() > 500'000 &&
             (it.is_unstrided() || it.has_odd_window()) &&
             it.all_axes([](const Axis& axis) { return axis.window >= 3 && axis.stride <= 2; }) &&
             (it.is_nchw || it.channels % kChannelsPerVector == 0) &&
             (it.is_undilated() || it.wins_with_dilation());
    },
    // First layers, and narrow groups.
    [](const Layer& it) {
      return it.method == "narrow" && it.has_window() && it.is_2d() && it.is_undilated() &&
             it.filters <= 128 * it.groups &&
             (it.direction != Direction::backward_data || it.axes[0].window < 11) &&
             (it.is_nchw || it.channels <= 4 || (it.channels < 32 * it.groups && it.is_unstrided())) &&
             (it.shape(kImage).elements() + it.shape(kResult).elements()) * size_of(it.type) > 8'000'000;
    },
    // Four groups or more, too narrow to fill cuDNN's tiles.
    [](const Layer& it) {
      return (it.method == "halo" || it.method == "dense") && it.groups >= 4 &&
             it.filters < 128 * it.groups && it.has_window() && it.is_2d() && it.has_odd_window() &&
             (it.is_16_bit() || it.is_unstrided());
    },
    // Patch embeddings.
    [](const Layer& it) {
      return it.method == "dense" && it.groups == 1 && it.channels <= 4 &&
             it.direction != Direction::backward_data &&
             it.all_axes([](const Axis& axis) { return axis.window == axis.stride && axis.window >= 8; });
    },
    // NCHW, which cuDNN transposes, in rows of whole vectors.
    [](const Layer& it) {
      return it.is_plain_halo() && it.is_nchw && !it.is_wgrad() && it.products() > 2e9 &&
             (it.output_channels() <= 256 || (it.output_channels() % 128 == 0 && it.axes[0].size > 1)) &&
             (it.is_16_bit()
                  ? it.width() % (it.axis_count == 3 ? 8 : 4) == 0 && it.width() >= 16
                  : it.width() % 8 == 0 && it.width() >= 40 && it.is_2d() && it.axes[0].size >= 32 &&
                        it.axes[0].window <= 3 && it.positions() >= 32'768);
    },
    // Its filter gradient, on large images.
    [](const Layer& it) {
      return it.is_plain_dense() && it.is_nchw && it.is_wgrad() && it.axis_count == 2 &&
             std::max(it.channels, it.filters) <= 128 && it.positions() >= 32'768;
    },
    // The rest of what cuDNN transposes, where the channels fill our tiles.
    [](const Layer& it) {
      const bool is_strided_dgrad = !it.is_unstrided() && it.direction == Direction::backward_data;
      const bool transposes =
          it.has_window()
              ? std::max(it.channels, it.filters) <= (it.is_wgrad() || is_strided_dgrad ? 256 : 512)
          : it.is_unstrided()
              ? it.axes[0].size * it.axes[1].size % 8 != 0 && (!it.is_wgrad() || it.positions() >= 16'384)
              : !is_strided_dgrad;
      return it.method == "dense" && it.is_nchw && it.is_16_bit() && it.groups == 1 && it.is_2d() &&
             transposes && it.channels % 128 == 0 && it.filters % 128 == 0 && it.positions() >= 4096 &&
             it.all_axes(
                 [](const Axis& axis) { return axis.window <= 3 && axis.stride <= 2 && axis.dilation == 1; });
    },
    // The filter gradient of a strided 1x1 window, for which we gather only the pixels that it reads.
    [](const Layer& it) {
      return (it.method == "halo" || it.method == "dense") && it.is_nchw && it.is_wgrad() && it.groups == 1 &&
             !it.has_window() && !it.is_unstrided() && std::min(it.channels, it.filters) >= 128 &&
             it.positions() >= 4096;
    },
    // Few channels on one side.
    [](const Layer& it) {
      return it.is_plain_halo() && std::min(it.channels, it.filters) <= 32 &&
             std::max(it.channels, it.filters) <= 384 && it.positions() >= 32'768 &&
             (it.is_16_bit() || it.is_2d() || (it.axis_count == 3 && it.output_channels() > 4)) &&
             it.width() >= 20 && (it.is_nchw || it.is_2d());
    },
};

// The margins cover the errors of both estimates, which are greatest where threads copy TF32, and more so
// under a stride.
bool is_estimated_to_win(const Layer& it, const DeviceFacts& facts) {
  if (!it.has_window() || !it.all_axes([](const Axis& axis) { return axis.stride <= 4; })) return false;
  // cuDNN was up to 2.6 times as quick as estimated on these.
  if (it.output_channels() <= 4 || (it.groups > 1 && std::min(it.channels, it.filters) >= 64 * it.groups))
    return false;
  std::optional<double> ours;
  if (it.method == "dense") ours = dense::estimate(it, facts);
  if (const auto plan = it.method == "halo" ? halo::make_plan(it, facts) : std::nullopt)
    ours = std::visit([](const auto& chosen) { return chosen.time; }, *plan);
  const bool copies_with_stride =
      !it.is_unstrided() && (it.direction == Direction::backward_data || it.method == "halo");
  const double margin = it.is_16_bit() || it.is_wgrad() ? 1.15 : copies_with_stride ? 1.9 : 1.3;
  return ours && *ours * margin + 1 < least_time_of_cudnn(it, it.is_nchw);
}

}  // namespace

bool beats_cudnn_in_graph(const Problem& problem, std::string_view method, const DeviceFacts& facts) {
  if (facts.tensor_cores != TensorCores::hopper || problem.type == ElementType::f64 ||
      !(both_packed(problem, false) || both_packed(problem, true)))
    return false;
  const Layer layer{problem, !both_packed(problem, true), method};
  // TF32 was measured in NCHW.
  return (layer.is_nchw || layer.is_16_bit() || method == "depthwise") &&
         (std::ranges::any_of(kFasterInGraph, [&](auto holds) { return holds(layer); }) ||
          is_estimated_to_win(layer, facts));
}

bool beats_cudnn(const Problem& problem, const DeviceFacts& facts) {
  const Axis& rows = problem.axes[0];
  const Axis& columns = problem.axes[1];
  const auto is_plain = [&](const Axis& axis) {
    return axis.window == rows.window && axis.stride == rows.stride && axis.dilation == 1 &&
           axis.pad_before < axis.window;
  };
  if (facts.tensor_cores != TensorCores::hopper || problem.type == ElementType::f64 ||
      problem.axis_count != 2 || !is_plain(rows) || !is_plain(columns) ||
      !(both_packed(problem, false) || both_packed(problem, true)))
    return false;
  const Kind kind = kind_of(problem);
  if (kind == Kind::depthwise && !fits_sliding_kernels(problem, both_packed(problem, true))) return false;
  return std::ranges::any_of(kFasterLayers, [&](const LayerClass& row) {
    return row.kind == kind && rows.window >= row.least_window && rows.window <= row.most_window &&
           rows.stride <= row.most_stride;
  });
}

bool is_always_supported_by_cudnn(const Problem& problem) {
  const auto all_packed = [&](bool channels_last) {
    return std::ranges::all_of(std::array{kImage, kFilter, kResult}, [&](int tensor) {
      const Shape shape = problem.shape(tensor);
      return shape.elements() <= INT32_MAX && is_packed(problem, tensor, channels_last) &&
             problem.strides[tensor][0] * shape.dims[0] == shape.elements();
    });
  };
  const bool is_plain_type = problem.compute_type == ElementType::f32;
  if (problem.axis_count == 2 && is_plain_type && all_packed(true)) return true;
  return problem.axis_count >= 2 && (is_plain_type || problem.type == ElementType::f64) && all_packed(false);
}

bool is_faster_only_with_workspace(const Problem& problem) {
  return kind_of(problem) != Kind::depthwise || problem.direction == Direction::backward_filter;
}

}  // namespace dnnshim::convolution
