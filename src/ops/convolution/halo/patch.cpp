#include "ops/convolution/halo/patch.h"

#include "ops/convolution/dense/layouts.h"

namespace dnnshim::convolution::halo {

Image::Image(const Problem& problem, int tensor)
    : channels(dense::group_width(problem, tensor)), groups(static_cast<int>(problem.groups)) {
  const dense::GemmAxes axes = dense::axes_of(problem);
  const dense::View view = dense::view_of(problem, tensor);
  for (int a = 0; a < 3; ++a) {
    sizes[a] = dense::length_of(axes[2 - a], tensor);
    strides[a] = view.at[2 - a];
  }
  sizes[3] = static_cast<int>(problem.batch);
  strides[3] = view.outer;
  channel_stride = view.channel;
}

matrix::TensorBox Patch::tensor_box(ElementType type, const void* data) const {
  if (is_planar) {
    return {data,
            type,
            matrix::kPanelRowBytes,
            {image.sizes[0], image.groups * image.channels, image.sizes[3], 1, 1},
            {image.strides[0], image.channel_stride, image.strides[3]},
            {panel_pixels(type), row_bytes / size_of(type), 1, 1, 1}};
  }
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

bool suits_tma(const Image& image, ElementType type, int group_bytes, bool as_planes) {
  return Patch{.image = image, .box{}, .is_planar = as_planes}.tensor_box(type, nullptr).fits_tma() &&
         (image.groups == 1 || image.channels * size_of(type) % group_bytes == 0);
}

}  // namespace dnnshim::convolution::halo
