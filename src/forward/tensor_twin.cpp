#include "forward/tensor_twin.h"

#include <algorithm>
#include <array>

#include "forward/real_function.h"

namespace dnnshim::forward {
namespace {

using Ints = std::array<int, kMaxRank>;
using Setter = cudnnTensorStruct::Setter;

Status repeat_setter(const cudnnTensorStruct& tensor) {
  // Each was an int when the program gave it.
  Ints dims{};
  Ints strides{};
  const int rank = tensor.shape.rank;
  for (int d = 0; d < rank; ++d) {
    dims[d] = static_cast<int>(tensor.logical_dim(d));
    strides[d] = static_cast<int>(tensor.strides[d]);
  }
  cudnnTensorDescriptor_t twin = tensor.twin.object;
  switch (tensor.setter) {
    case Setter::packed_4d:
      return DNNSHIM_REAL_FUNCTION(cudnnSetTensor4dDescriptor)(twin, tensor.format, tensor.type, dims[0],
                                                               dims[1], dims[2], dims[3]);
    case Setter::packed:
      return DNNSHIM_REAL_FUNCTION(cudnnSetTensorNdDescriptorEx)(twin, tensor.format, tensor.type, rank,
                                                                 dims.data());
    case Setter::strided_4d:
      return DNNSHIM_REAL_FUNCTION(cudnnSetTensor4dDescriptorEx)(twin, tensor.type, dims[0], dims[1], dims[2],
                                                                 dims[3], strides[0], strides[1], strides[2],
                                                                 strides[3]);
    case Setter::strided:
      return DNNSHIM_REAL_FUNCTION(cudnnSetTensorNdDescriptor)(twin, tensor.type, rank, dims.data(),
                                                               strides.data());
    case Setter::none:
    case Setter::real_library: break;
  }
  return {};
}

Status refresh(cudnnTensorStruct& tensor) {
  if (tensor.twin.is_current.load(std::memory_order_acquire)) return {};
  const std::scoped_lock lock(tensor.twin.updating);
  if (tensor.twin.is_current.load(std::memory_order_relaxed)) return {};
  if (tensor.twin.object == nullptr) {
    DNNSHIM_TRY(DNNSHIM_REAL_FUNCTION(cudnnCreateTensorDescriptor)(&tensor.twin.object));
  }
  DNNSHIM_TRY(repeat_setter(tensor));
  tensor.twin.is_current.store(true, std::memory_order_release);
  return {};
}

}  // namespace

Status to_twin(cudnnTensorDescriptor_t& tensor) {
  if (tensor == nullptr) return {};
  DNNSHIM_TRY(refresh(*tensor));
  tensor = tensor->twin.object;
  return {};
}

Status to_writable_twin(cudnnTensorDescriptor_t& tensor) {
  if (tensor == nullptr) return {};
  if (Status status = refresh(*tensor); tensor->twin.object == nullptr) return status;
  tensor->twin.mark_stale();  // a call that fails may leave it half written
  tensor = tensor->twin.object;
  return {};
}

Status copy_from_twin(cudnnTensorStruct& tensor) {
  TensorDescriptor copy;
  Ints dims{};
  Ints strides{};
  std::size_t bytes = 0;
  DNNSHIM_TRY(DNNSHIM_REAL_FUNCTION(cudnnGetTensorNdDescriptor)(
      tensor.twin.object, kMaxRank, &copy.type, &copy.shape.rank, dims.data(), strides.data()));
  if (copy.shape.rank > kMaxRank) return not_supported("rank ", copy.shape.rank, " is above ", kMaxRank);
  if (copy.shape.rank > 0) {
    DNNSHIM_TRY(DNNSHIM_REAL_FUNCTION(cudnnGetTensorSizeInBytes)(tensor.twin.object, &bytes));
  }
  std::copy_n(dims.begin(), copy.shape.rank, copy.shape.dims.begin());
  std::copy_n(strides.begin(), copy.shape.rank, copy.strides.begin());
  copy.bytes = static_cast<std::int64_t>(bytes);

  static_cast<TensorDescriptor&>(tensor) = copy;
  tensor.setter = Setter::real_library;
  tensor.twin.is_current.store(true, std::memory_order_release);
  return {};
}

void destroy_twin(cudnnTensorStruct& tensor) {
  if (tensor.twin.object == nullptr) return;
  static_cast<void>(DNNSHIM_REAL_FUNCTION(cudnnDestroyTensorDescriptor)(tensor.twin.object));
}

}  // namespace dnnshim::forward
