#include "ops/convolution/dense/gemm_builder.h"

#include "ops/convolution/dense/wgrad.h"

namespace dnnshim::convolution::dense {

Output GemmBuilder::output_at(std::int64_t offset) const {
  const auto* prior = static_cast<const std::byte*>(operands_.prior.data);
  return {.data = placement_.advanced(static_cast<std::byte*>(operands_.output), offset),
          .prior = problem_.beta == 0 ? nullptr : placement_.advanced(prior, offset),
          .bias = static_cast<const std::byte*>(operands_.bias.data),
          .alpha = static_cast<float>(problem_.alpha),
          .beta = static_cast<float>(problem_.beta),
          .relu = operands_.relu};
}

Gemm GemmBuilder::fprop(const Chunk& chunk, int from) const {
  const int to = other_than(from);
  Gemm gemm{.type = problem_.type,
            .images = chunk.images,
            .channels = padded_width(problem_, from),
            .filters = group_width(problem_, to),
            .axes = chunk.axes,
            .image = placement_.lines(chunk, from),
            .other = placement_.filter(),
            .output = output_at(chunk.offsets[to]),
            .batches = static_cast<int>(problem_.groups)};
  Output& output = gemm.output;
  const AxisStrides& view = placement_.view(to);
  output.row_strides = {view.at[2], view.at[1], view.at[0], view.outer};
  output.column_stride = view.channel;
  output.batch_stride = view.channel * gemm.filters;
  if (plan_.gathers[to]) {
    const Input<4> lines = placement_.lines(chunk, to);
    output.data = placement_.place(to);
    output.row_strides = {lines.strides[3], lines.strides[2], lines.strides[1], lines.strides[0]};
    output.column_stride = 1;
    output.batch_stride = lines.batch_stride;
  } else if (plan_.adds_partials) {
    gemm.k_splits = plan_.k_splits;
    output = {.data = placement_.place(to), .holds_partials = true, .batch_stride = gemm.filters};
    output.split_stride = problem_.groups * gemm.filters;
    for (int d = 0; d < 4; ++d) {
      output.row_strides[d] = output.split_stride;
      output.split_stride *= d < 3 ? length_of(chunk.axes[2 - d], to) : chunk.images;
    }
  }
  for (int a = 0; a < 3; ++a) output.row_counts[2 - a] = FastDivmod(chunk.axes[a].positions);
  output.bias_column_stride = operands_.bias.strides[1];
  output.bias_batch_stride = output.bias_column_stride * gemm.filters;
  return gemm;
}

Gemm GemmBuilder::phase(const Chunk& chunk, const std::array<int, 3>& remainders) const {
  Gemm gemm = fprop(chunk, kResult);
  Output& output = gemm.output;
  std::int64_t offset = 0;
  std::array<int, 3> last_tap{};
  for (int a = 0; a < 3; ++a) {
    const Phase phase = phase_of(chunk.axes[a], remainders[a]);
    gemm.axes[a] = phase.axis;
    gemm.is_empty |= !phase.last_tap;
    last_tap[a] = phase.last_tap.value_or(0);
    offset += remainders[a] * output.row_strides[2 - a];
    output.row_counts[2 - a] = FastDivmod(phase.axis.positions);
    output.row_strides[2 - a] *= chunk.axes[a].stride;
  }
  output.data += offset * size_of(output.holds_partials ? ElementType::f32 : problem_.type);
  if (output.prior != nullptr) output.prior = placement_.advanced(output.prior, offset);
  if (!gemm.is_empty) {
    const int first_tap = tap_order_of(plan_.axes).place_of(last_tap);
    gemm.other.data = placement_.advanced(gemm.other.data, first_tap * gemm.other.strides[Gemm::kStep]);
  }
  return gemm;
}

Gemm GemmBuilder::on_planes(const Chunk& chunk) const {
  const int to = problem_.output();
  const int from = other_than(to);
  const int summed = group_width(problem_, from);
  const Input<2> filter = placement_.filter();
  Gemm gemm{.op = Operator::wgrad,
            .type = problem_.type,
            .channels = static_cast<int>(volume_of(chunk.axes, kImage)),
            .filters = group_width(problem_, to),
            .axes = {GemmAxis{}, GemmAxis{}, GemmAxis{.size = summed, .positions = summed}},
            .image = {placement_.given(chunk, from),
                      {kUnusedStride, kUnusedStride, kUnusedStride, placement_.view(from).channel},
                      placement_.view(from).outer},
            .other = {filter.data, {filter.strides[Gemm::kFilterStep]}},
            .output = output_at(chunk.offsets[to]),
            .batches = chunk.images};
  gemm.output.row_strides[3] = placement_.view(to).channel;
  gemm.output.batch_stride = placement_.view(to).outer;
  gemm.output.bias_row_stride = operands_.bias.strides[1];
  return gemm;
}

Gemm GemmBuilder::filter_gradient(const Chunk& chunk) const {
  Gemm gemm = outline_wgrad(problem_, plan_, chunk.axes, chunk.images);
  if (plan_.inner == InnerDim::planes) {
    const AxisStrides& x = placement_.view(kImage);
    const AxisStrides& dy = placement_.view(kResult);
    gemm.image = {placement_.given(chunk, kResult),
                  {dy.channel, kUnusedStride, dy.outer * gemm.axes[2].size, dy.outer}};
    gemm.other = {placement_.given(chunk, kImage), {x.outer, x.channel}};
  } else if (plan_.inner == InnerDim::images) {
    const Input<4> dy = placement_.lines(chunk, kResult);
    gemm.image = placement_.lines(chunk, kImage);
    gemm.other = {dy.data, {dy.strides[3], dy.strides[0]}};
  } else {
    gemm.image = placement_.lines(chunk, kImage);
    gemm.other = placement_.evenly_spaced_result(chunk);
  }
  gemm.output = filter_output(chunk);
  return gemm;
}

Output GemmBuilder::filter_output(const Chunk& chunk) const {
  Output output = output_at(0);
  const Strides strides = plan_.adds_partials ? partial_strides(problem_, plan_) : problem_.strides[kFilter];
  if (plan_.adds_partials) {
    std::byte* const partials = placement_.place(kFilter);
    output = {
        .data = partials, .prior = partials, .beta = chunk.is_first ? 0.0F : 1.0F, .holds_partials = true};
    output.split_stride = problem_.filters * strides[0];
  }
  if (plan_.inner == InnerDim::images) {
    for (int a = 0; a < problem_.axis_count; ++a) {
      output.row_counts[a] = FastDivmod(plan_.axes[2 - a].window);
      output.row_strides[a] = strides[1 + problem_.axis_count - a];
    }
    output.row_strides[3] = strides[1];
    output.column_stride = strides[0];
  } else {
    output.row_strides[3] = strides[0];
    output.batch_stride = strides[0] * group_width(problem_, kResult);
  }
  return output;
}

}  // namespace dnnshim::convolution::dense
