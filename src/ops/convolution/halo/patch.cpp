#include "ops/convolution/halo/patch.h"

#include "ops/convolution/implicit_gemm/layouts.h"

namespace dnnshim::convolution::halo {
namespace {

bool is_pointwise(const Axis& axis) {
  return axis.window == 1 && axis.stride == 1 && axis.pad_before == 0 && axis.pad_after == 0;
}

}  // namespace

Image::Image(const Problem& problem, int tensor)
    : channels(group_width(problem, tensor)), groups(static_cast<int>(problem.groups)) {
  const GemmAxes axes = axes_of(problem);
  const AxisStrides view = axis_strides(problem, tensor);
  for (int a = 0; a < 3; ++a) {
    sizes[a] = length_of(axes[2 - a], tensor);
    strides[a] = view.at[2 - a];
  }
  sizes[3] = static_cast<int>(problem.batch);
  strides[3] = view.outer;
  channel_stride = view.channel;
}

matrix::TensorBox Patch::tensor_box(ElementType type, const void* data) const {
  if (is_planar)
    return Patch{image, Box({panel_pixels(type), 1, 1, 1}), row_bytes}.planar_box(type, data, true);
  matrix::TensorBox tensor{data,
                           type,
                           row_bytes,
                           {image.groups * image.channels},
                           {image.channel_stride},
                           {row_bytes / size_of(type)}};
  for (int a = 0; a < 4; ++a) {
    tensor.sizes[1 + a] = image.sizes[a];
    tensor.strides[1 + a] = image.strides[a];
    tensor.box[1 + a] = box.side(a);
  }
  return tensor;
}

matrix::TensorBox Patch::planar_box(ElementType type, const void* data, bool is_swizzled) const {
  return {data,
          type,
          is_swizzled ? box.side(0) * size_of(type) : 0,
          {image.sizes[0], image.groups * image.channels, image.sizes[1], image.sizes[2], image.sizes[3]},
          {image.strides[0], image.channel_stride, image.strides[1], image.strides[2], image.strides[3]},
          {box.side(0), row_bytes / size_of(type), box.side(1), box.side(2), box.side(3)}};
}

bool suits_tma(const Image& image, ElementType type, int group_bytes, bool as_planes) {
  return Patch{.image = image, .box{}, .is_planar = as_planes}.tensor_box(type, nullptr).fits_tma() &&
         (image.groups == 1 || image.channels * size_of(type) % group_bytes == 0);
}

Problem flattened(const Problem& problem, bool with_batch) {
  if (!std::ranges::all_of(problem.axes, is_pointwise)) return problem;
  const auto as_given = [&] { return with_batch ? flattened(problem, false) : problem; };
  const GemmAxes axes = axes_of(problem);
  const std::int64_t images = with_batch ? problem.batch : 1;
  const std::int64_t pixels = volume_of(axes, kImage);
  if (pixels > kMostElements / 4 / images) return as_given();
  Problem flat = problem;
  flat.batch /= images;
  flat.axis_count = 1;
  flat.axes = {Axis{images * pixels}};
  for (const int tensor : {kImage, kResult}) {
    const std::int64_t step = even_step(problem, axes, tensor, with_batch);
    if (step == 0) return as_given();
    flat.strides[tensor] = {problem.strides[tensor][0], problem.strides[tensor][1], step};
  }
  return flat;
}

bool is_one_pointwise_axis(const Problem& problem) {
  return problem.axis_count == 1 && is_pointwise(problem.axes[0]);
}

}  // namespace dnnshim::convolution::halo
