#include "ops/convolution/halo/wgrad_inputs.h"

#include "ops/convolution/method.h"

namespace dnnshim::convolution::halo {

WgradInputs::WgradInputs(const Problem& problem)
    : type_(problem.type), x_{Image(problem, kImage)}, dy_{Image(problem, kResult)} {}

std::optional<WgradInputs> WgradInputs::gathered(const Problem& problem, std::int64_t room) {
  WgradInputs inputs(problem);
  for (const int tensor : {kImage, kResult}) {
    if (inputs.uses_tma(tensor)) continue;
    if (problem.shape(tensor).elements() / problem.batch * size_of(problem.type) > room) return std::nullopt;
    inputs.pack(tensor == kImage ? inputs.x_ : inputs.dy_);
    if (!inputs.uses_tma(tensor)) return std::nullopt;
  }
  const std::int64_t image_bytes = inputs.x_.image_bytes + inputs.dy_.image_bytes;
  if (image_bytes == 0) return inputs;
  if (image_bytes > room) return std::nullopt;
  const int images = even_piece(problem.batch, static_cast<int>(room / image_bytes));
  inputs.x_.read.sizes[3] = inputs.dy_.read.sizes[3] = images;
  inputs.dy_.place = round_up(images * inputs.x_.image_bytes, kWorkspaceAlignment);
  inputs.workspace_ = std::min(problem.batch * image_bytes, room) + std::int64_t{kWorkspaceAlignment};
  return inputs;
}

bool WgradInputs::uses_tma(int tensor) const {
  return suits_tma(image(tensor), type_, is_planar() ? size_of(type_) : kVectorBytes, is_planar());
}

double WgradInputs::gathered_bytes() const {
  return static_cast<double>(x_.image_bytes + dy_.image_bytes) * x_.given.sizes[3];
}

void WgradInputs::pack(Input& input) const {
  Image& packed = input.read;
  const int vector = kVectorBytes / size_of(type_);
  const std::int64_t channels = std::int64_t{packed.groups} * packed.channels;
  packed.strides[0] = is_planar() ? 1 : round_up(channels, vector);
  packed.strides[1] = round_up(packed.sizes[0] * packed.strides[0], vector);
  packed.strides[2] = packed.sizes[1] * packed.strides[1];
  const std::int64_t volume = packed.sizes[2] * packed.strides[2];
  packed.channel_stride = is_planar() ? volume : 1;
  packed.strides[3] = is_planar() ? volume * channels : volume;
  input.image_bytes = packed.strides[3] * size_of(type_);
}

const std::byte* WgradInputs::given(int tensor, const Operands& operands, int first_image) const {
  return static_cast<const std::byte*>(operands.tensors[tensor]) +
         first_image * of(tensor).given.strides[3] * size_of(type_);
}

const void* WgradInputs::data(int tensor, const Operands& operands, const void* workspace,
                              int first_image) const {
  return gathers(tensor) ? static_cast<const std::byte*>(workspace) + of(tensor).place
                         : given(tensor, operands, first_image);
}

Gather WgradInputs::gather(int tensor, const Operands& operands, void* workspace, int first_image) const {
  const Image& from = of(tensor).given;
  const Image& to = image(tensor);
  Gather job{.from = given(tensor, operands, first_image),
             .to = static_cast<std::byte*>(workspace) + of(tensor).place,
             .element_bytes = size_of(type_)};
  for (int a = 0; a < 4; ++a) {
    const int count = a < 3 ? from.sizes[a] : std::min(images(), from.sizes[3] - first_image);
    job.digits[a] = {FastDivmod(count), from.strides[a], to.strides[a]};
  }
  Gather::Digit line{FastDivmod(from.groups * from.channels), from.channel_stride, to.channel_stride};
  if (is_planar()) std::swap(line, job.digits[0]);
  job.length = line.count.value();
  job.padded_length = static_cast<int>(round_up(job.length, kVectorBytes / size_of(type_)));
  job.stride = line.from;
  return with_nearest_digit_first(job);
}

}  // namespace dnnshim::convolution::halo
