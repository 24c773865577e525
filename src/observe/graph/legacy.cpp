#include <algorithm>
#include <array>
#include <bit>

#include "core/descriptors/convolution.h"
#include "core/descriptors/filter.h"
#include "core/scalar.h"
#include "core/tensor_descriptor.h"
#include "observe/graph/convolution_call.h"
#include "observe/graph/convolution_words.h"
#include "observe/graph/decoders.h"

namespace dnnshim::observe::graph {
namespace {

using namespace convolution;

// The three functions differ only in the order of their tensors. Each descriptor is followed by its data.
struct Signature {
  std::string_view function;
  std::array<int, kTensors> descriptors;
};

// In the order of Direction.
constexpr Signature kSignatures[] = {{"cudnnConvolutionForward", {2, 4, 11}},
                                     {"cudnnConvolutionBackwardData", {11, 2, 4}},
                                     {"cudnnConvolutionBackwardFilter", {2, 11, 4}}};
constexpr int kAlpha = 1;
constexpr int kGeometry = 6;
constexpr int kAlgorithm = 7;
constexpr int kBeta = 10;

void set_layout(GraphTensor& tensor, cudnnDataType_t type, const Shape& shape, const Strides& strides) {
  tensor.type = type;
  tensor.dims.assign(shape.dims.begin(), shape.dims.begin() + shape.rank);
  tensor.strides.assign(strides.begin(), strides.begin() + shape.rank);
}

bool read_filter(const FilterDescriptor& filter, GraphTensor& tensor) {
  if (filter.rank < 3 || filter.format == CUDNN_TENSOR_NCHW_VECT_C) return false;
  Shape shape{filter.rank};
  std::ranges::copy(filter.dims, shape.dims.begin());
  const Strides strides = layout_strides(shape, filter.format == CUDNN_TENSOR_NHWC);
  if (strides == Strides{}) return false;
  set_layout(tensor, filter.type, shape, strides);
  return true;
}

bool read_geometry(const Invocation& invocation, StatedConvolution& stated) {
  const ConvolutionDescriptor* descriptor = invocation.argument<cudnnConvolutionDescriptor_t>(kGeometry);
  if (!descriptor) return false;
  const int axes = descriptor->axis_count;
  if (axes < 1 || axes > kMaxAxes || static_cast<std::size_t>(descriptor->math) >= std::size(kMathWords))
    return false;
  stated.pads_before.assign(descriptor->pads.begin(), descriptor->pads.begin() + axes);
  stated.pads_after = stated.pads_before;
  stated.strides.assign(descriptor->strides.begin(), descriptor->strides.begin() + axes);
  stated.dilations.assign(descriptor->dilations.begin(), descriptor->dilations.begin() + axes);
  stated.flips_filter = descriptor->mode == CUDNN_CONVOLUTION;
  stated.compute_type = descriptor->compute_type;
  stated.math = static_cast<Math>(descriptor->math);
  return stated.tensors[kImage].dims[1] == stated.tensors[kFilter].dims[1] * descriptor->groups;
}

}  // namespace

bool decode_convolution(const Invocation& invocation, Call& call) {
  const auto* signature =
      std::find_if(std::begin(kSignatures), std::end(kSignatures),
                   [&](const Signature& row) { return row.function == invocation.function; });
  if (signature == std::end(kSignatures)) return false;

  StatedConvolution stated;
  stated.direction = static_cast<Direction>(signature - kSignatures);
  stated.is_legacy = true;
  stated.engine = std::to_string(invocation.argument<unsigned>(kAlgorithm));
  std::array<const void*, kTensors> addresses{};
  for (int t = 0; t < kTensors; ++t) {
    const int at = signature->descriptors[t];
    addresses[t] = invocation.argument<const void*>(at + 1);
    if (!addresses[t] || !invocation.argument<const void*>(at)) return false;
    if (t == kFilter) {
      if (!read_filter(*invocation.argument<cudnnFilterDescriptor_t>(at), stated.tensors[t])) return false;
    } else {
      const TensorDescriptor& tensor = *invocation.argument<cudnnTensorDescriptor_t>(at);
      if (tensor.shape.rank < 3) return false;
      set_layout(stated.tensors[t], tensor.type, tensor.shape, tensor.strides);
    }
    stated.tensors[t].alignment = 1 << std::countr_zero(std::bit_cast<std::uintptr_t>(addresses[t]) | 256);
  }

  const auto* alpha = invocation.argument<const void*>(kAlpha);
  const auto* beta = invocation.argument<const void*>(kBeta);
  if (!alpha || !beta || !read_geometry(invocation, stated)) return false;
  const auto type = stated.tensors[kImage].type == CUDNN_DATA_DOUBLE ? ElementType::f64 : ElementType::f32;
  stated.alpha = read_scalar(alpha, type);
  stated.beta = read_scalar(beta, type);
  if (!describe(stated, call)) return false;
  for (int t = 0; t < kTensors; ++t) call.tensors[t].address = addresses[t];
  return true;
}

}  // namespace dnnshim::observe::graph
