#include "ops/convolution/dense/placement.h"

#include <algorithm>

namespace dnnshim::convolution::dense {
namespace {

// The distance between neighbours on the fastest dimension that has any.
template <std::size_t kCount>
std::int64_t first_step(const std::array<int, kCount>& lengths,
                        const std::array<std::int64_t, kCount>& strides) {
  for (std::size_t d = kCount; d-- > 0;) {
    if (lengths[d] > 1) return strides[d];
  }
  return kUnusedStride;
}

std::array<int, 4> lengths_of(int outer, const GemmAxes& axes, int tensor) {
  return {outer, length_of(axes[0], tensor), length_of(axes[1], tensor), length_of(axes[2], tensor)};
}

}  // namespace

Placement::Placement(const Problem& problem, const Plan& plan, const Operands& operands, void* workspace)
    : problem_(problem),
      plan_(plan),
      operands_(operands),
      workspace_(static_cast<std::byte*>(workspace)),
      views_{axis_strides(problem, kImage), axis_strides(problem, kFilter), axis_strides(problem, kResult)} {}

const std::byte* Placement::given(const Chunk& chunk, int tensor) const {
  return advanced(static_cast<const std::byte*>(operands_.tensors[tensor]), chunk.offsets[tensor]);
}

Input<4> Placement::lines(const Chunk& chunk, int tensor) const {
  const bool has_images_inside = plan_.inner == InnerDim::images;
  const auto lengths =
      lengths_of(has_images_inside ? group_width(problem_, tensor) : chunk.images, chunk.axes, tensor);
  const AxisStrides& view = views_[tensor];
  Input<4> input{
      plan_.gathers[tensor] ? place(tensor) : given(chunk, tensor),
      {view.outer, view.at[0], view.at[1], view.at[2]},
      has_images_inside ? round_up(chunk.images, vector_length(problem_)) : padded_width(problem_, tensor)};
  std::int64_t packed_stride = problem_.groups * input.batch_stride;
  for (int d = 3; d >= 0; --d) {
    if (plan_.gathers[tensor]) {
      input.strides[d] = packed_stride;
    } else if (lengths[d] == 1) {
      input.strides[d] = kUnusedStride;
    }
    packed_stride *= lengths[d];
  }
  return input;
}

Input<2> Placement::evenly_spaced_result(const Chunk& chunk) const {
  const Input<4> dy = lines(chunk, kResult);
  return {dy.data, {first_step(lengths_of(chunk.images, chunk.axes, kResult), dy.strides)}, dy.batch_stride};
}

Input<2> Placement::filter() const {
  const AxisStrides& view = views_[kFilter];
  if (!plan_.gathers[kFilter]) {
    const std::array windows{plan_.axes[0].window, plan_.axes[1].window, plan_.axes[2].window};
    return {given({}, kFilter),
            {first_step(windows, view.at), view.outer},
            view.outer * group_width(problem_, kResult)};
  }
  const int along = filter_line_tensor(problem_, plan_);
  const std::int64_t line = padded_width(problem_, along);
  const std::int64_t row = line * volume_of(plan_.axes, kFilter);
  return {place(kFilter), {line, row}, row * group_width(problem_, other_than(along))};
}

Gather Placement::gather(const Chunk& chunk, int tensor) const {
  const AxisStrides& view = views_[tensor];
  const Input<4> gathered = lines(chunk, tensor);
  std::pair inner{group_width(problem_, tensor), view.channel};
  std::pair outer{chunk.images, view.outer};
  if (plan_.inner == InnerDim::images) std::swap(inner, outer);
  Gather job{.from = given(chunk, tensor),
             .to = place(tensor),
             .element_bytes = size_of(problem_.type),
             .length = inner.first,
             .padded_length = static_cast<int>(gathered.batch_stride),
             .stride = inner.second};
  const auto lengths = lengths_of(outer.first, chunk.axes, tensor);
  for (int d = 0; d < 4; ++d)
    job.digits[d] = {FastDivmod(lengths[d]), d == 0 ? outer.second : view.at[d - 1], gathered.strides[d]};
  job.digits[4] = {FastDivmod(static_cast<int>(problem_.groups)), job.length * view.channel,
                   job.padded_length};
  return with_nearest_digit_first(job);
}

Gather Placement::gather_filter() const {
  const AxisStrides& view = views_[kFilter];
  const int along = filter_line_tensor(problem_, plan_);
  const Input<2> gathered = filter();
  Gather job{.from = given({}, kFilter),
             .to = place(kFilter),
             .element_bytes = size_of(problem_.type),
             .length = group_width(problem_, along),
             .padded_length = padded_width(problem_, along),
             .stride = along == kImage ? view.channel : view.outer,
             .reorders_taps = problem_.direction == Direction::backward_data,
             .order = tap_order_of(plan_.axes)};
  std::int64_t tap_stride = job.reorders_taps ? 0 : job.padded_length;
  for (int a = 2; a >= 0; --a) {
    const int window = plan_.axes[a].window;
    if (problem_.flips_filter) job.from = advanced(job.from, (window - 1) * view.at[a]);
    job.digits[a] = {FastDivmod(window), problem_.flips_filter ? -view.at[a] : view.at[a], tap_stride, a};
    tap_stride *= window;
  }
  job.digits[3] = {FastDivmod(group_width(problem_, other_than(along))),
                   along == kImage ? view.outer : view.channel, gathered.strides[Gemm::kFilterStep]};
  job.digits[4] = {FastDivmod(static_cast<int>(problem_.groups)), view.outer * group_width(problem_, kResult),
                   gathered.batch_stride};
  return with_nearest_digit_first(job);
}

Gather Placement::gather_planes(const Chunk& chunk) const {
  const AxisStrides& view = views_[kImage];
  const Input<4> computed = lines(chunk, kImage);
  const auto plane = static_cast<int>(volume_of(chunk.axes, kImage));
  const int width = group_width(problem_, kImage);
  return with_nearest_digit_first(
      {.from = computed.data,
       .to = advanced(static_cast<std::byte*>(operands_.output), chunk.offsets[kImage]),
       .element_bytes = size_of(problem_.type),
       .length = plane,
       .padded_length = plane,
       .stride = computed.strides[3],
       .digits = {Gather::Digit{FastDivmod(width), 1, view.channel},
                  Gather::Digit{FastDivmod(static_cast<int>(problem_.groups)), computed.batch_stride,
                                width * view.channel},
                  Gather::Digit{FastDivmod(chunk.images), computed.strides[0], view.outer}}});
}

}  // namespace dnnshim::convolution::dense
