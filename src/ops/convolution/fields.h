#pragma once

#include <algorithm>
#include <bit>

#include "core/field_list.h"
#include "core/gpu_sizes.h"
#include "core/scalar.h"
#include "ops/convolution/entry_points.h"

namespace dnnshim::convolution {

// A convolution as either API states it, not yet checked.
struct Stated {
  Problem problem{};  // less its types, and what follows from the tensors
  bool is_fused = false;
  bool is_legacy = false;
  cudnnDataType_t compute_type{};
  std::string engine{};  // empty if it is not known
  std::array<TensorView, kTensors> tensors{};
  std::array<std::int64_t, kTensors> alignments{};
};

// One member of each spatial axis.
inline Integers along_axes(const Problem& problem, std::int64_t Axis::*member) {
  Integers values(problem.axis_count);
  for (int a = 0; a < problem.axis_count; ++a) values[a] = problem.axes[a].*member;
  return values;
}

// In the order of Math.
inline Key math_key() { return word_key("math", "default tensor convert fma"); }

// Adds the sizes that the tensors give. False if they disagree, or a problem string cannot hold them.
inline bool read_sizes(const std::array<TensorView, kTensors>& tensors, Problem& problem) {
  const auto fits = [](std::int64_t value, std::int64_t least) {
    return value >= least && value <= INT32_MAX;
  };
  const TensorView& image = tensors[kImage];
  const Shape& filter = tensors[kFilter].shape;
  for (const TensorView& tensor : tensors) {
    if (tensor.type != image.type || !is_floating(tensor.type) || !tensor.is_nested() ||
        tensor.shape.rank != problem.axis_count + 2)
      return false;
    for (int d = 0; d < tensor.shape.rank; ++d) {
      if (tensor.shape.dims[d] > 1 && !fits(std::max(tensor.shape.dims[d], tensor.strides[d]), 1))
        return false;
    }
  }
  problem.batch = image.shape.dims[0];
  problem.channels = image.shape.dims[1];
  problem.filters = filter.dims[0];
  problem.groups = std::max<std::int64_t>(problem.channels / filter.dims[1], 1);
  for (int a = 0; a < problem.axis_count; ++a) {
    Axis& axis = problem.axes[a];
    axis.size = image.shape.dims[2 + a];
    axis.window = filter.dims[2 + a];
    if (!fits(axis.pad_before, 0) || !fits(axis.pad_after, 0) || !fits(axis.stride, 1) ||
        !fits(axis.dilation, 1))
      return false;
  }
  return problem.axis_count > 0 && problem.channels % problem.groups == 0 &&
         problem.filters % problem.groups == 0 && filter == problem.shape(kFilter) &&
         tensors[kResult].shape == problem.shape(kResult);
}

// Engines tell layouts apart by the strides of dimensions of 1 too, so those are kept where they can be.
inline std::string strides_text(const TensorView& tensor, bool prefers_channels_last) {
  for (const bool channels_last : {prefers_channels_last, !prefers_channels_last}) {
    if (tensor.strides == packed_strides(tensor.shape, channels_last)) return channels_last ? "nhwc" : "nchw";
  }
  Integers strides(tensor.strides.begin(), tensor.strides.begin() + tensor.shape.rank);
  for (std::int64_t& stride : strides) stride = std::clamp<std::int64_t>(stride, 1, INT32_MAX);
  return joined(strides);
}

inline void add_window_fields(const Problem& problem, FieldList& list) {
  list.add(shown(integers_key("window", "1")), joined(along_axes(problem, &Axis::window)));
  const Integers before = along_axes(problem, &Axis::pad_before);
  const Integers after = along_axes(problem, &Axis::pad_after);
  list.integers(integers_key("pad", "0"), before, 0);
  list.add(integers_key("pad_after"), after == before ? "" : joined(after));
  list.integers(integers_key("stride", "1"), along_axes(problem, &Axis::stride), 1);
  list.integers(integers_key("dilation", "1"), along_axes(problem, &Axis::dilation), 1);
}

// The tensors get no addresses.
inline FieldList fields_of(const Stated& stated) {
  Problem problem = stated.problem;
  const Described described{problem.direction};
  const TensorView& image = stated.tensors[kImage];
  const bool channels_last = strides_text(image, false) == "nhwc";
  const std::string direction =
      enumerator_word("forward backward_data backward_filter", static_cast<int>(problem.direction));
  FieldList list("convolution_" + (stated.is_fused ? "bias_activation" : direction));
  list.require(read_sizes(stated.tensors, problem) && is_floating(stated.compute_type));

  list.add(type_key(problem.direction == Direction::forward ? kElementTypeWords : kFloatingTypeWords),
           type_word(image.type));
  list.add(dims_key(), to_text(image.shape));
  list.choice(layout_key(), channels_last);
  list.add(shown(count_key("filters", 1)), std::to_string(problem.filters));
  add_window_fields(problem, list);
  list.add(count_key("groups", 1), std::to_string(problem.groups));
  list.choice(word_key("flip", "no yes"), problem.flips_filter);
  list.add(
      {"compute", Key::Kind::word, "", std::string(kFloatingTypeWords)},
      stated.compute_type == cudnn_type(compute_type_of(image.type)) ? "" : type_word(stated.compute_type));
  list.choice(math_key(), static_cast<int>(problem.math));
  if (stated.is_fused) list.add(word_key("activation", "relu identity"));
  if (!stated.is_fused) list.choice(word_key("api", "graph legacy"), stated.is_legacy);
  list.add(engine_key(), stated.engine);
  for (int t = 0; t < kTensors; ++t) {
    const TensorView& tensor = stated.tensors[t];
    const std::string strides = strides_text(tensor, channels_last);
    const std::int64_t misalignment = std::max<std::int64_t>(stated.alignments[t] % kVectorBytes, 0);
    list.add(strides_key(described.name(t)), strides == (channels_last ? "nhwc" : "nchw") ? "" : strides);
    list.add(offset_key(described.name(t)),
             list.ok() ? std::to_string(misalignment / facts_of(tensor.type).bytes()) : "");
    const bool is_output = t == problem.output();
    list.tensors.push_back({tensor, described.name(t), nullptr, !is_output || problem.beta != 0, is_output});
  }
  if (stated.is_fused) {
    for (const Key& key : {strides_key("z"), offset_key("z"), in_place_key()}) list.add(key);
  }
  list.number("alpha", problem.alpha, 1);
  list.number("beta", problem.beta, 0);
  return list;
}

inline FieldList fields_of(const Call& call) {
  const auto& [direction, convolution, image, filter, result] = call.described;
  const std::array<const void*, kTensors>& addresses = call.operands.tensors;
  Stated stated{.problem = {direction}, .is_legacy = true};
  if (!convolution || !image || !filter || !result || !call.alpha || !call.beta ||
      std::ranges::count(addresses, nullptr) > 0 || convolution->axis_count > kMaxAxes ||
      static_cast<unsigned>(convolution->math) > CUDNN_FMA_MATH ||
      filter->format == CUDNN_TENSOR_NCHW_VECT_C ||
      image->shape.dims[1] != std::int64_t{filter->dims[1]} * convolution->groups) {
    return fields_of(stated);  // which has no tensors, and so is no problem string
  }
  stated.compute_type = convolution->compute_type;
  stated.engine = std::to_string(static_cast<unsigned>(call.algorithm));
  stated.tensors = {*image, filter->view(), *result};
  for (int t = 0; t < kTensors; ++t)
    stated.alignments[t] = 1 << std::countr_zero(std::bit_cast<std::uintptr_t>(addresses[t]) | kVectorBytes);
  Problem& problem = stated.problem;
  problem.math = static_cast<Math>(convolution->math);
  problem.flips_filter = convolution->mode == CUDNN_CONVOLUTION;
  problem.axis_count = convolution->axis_count;
  for (int a = 0; a < problem.axis_count; ++a) problem.axes[a] = call.described.axis(a);
  problem.alpha = read_scalar(call.alpha, compute_type_of(image->type));
  problem.beta = read_scalar(call.beta, compute_type_of(image->type));

  FieldList list = fields_of(stated);
  for (int t = 0; t < kTensors; ++t) list.tensors[t].address = addresses[t];
  return list;
}

}  // namespace dnnshim::convolution
