#pragma once

#include "cuda/dispatch.cuh"

namespace dnnshim::convolution::narrow {

// Calls find with a value of the device type and the size as a constant. Tensor cores take no f64 here.
template <const auto& kSizes, class Find>
cuda::KernelEntry* with_type_and_size(ElementType type, int size, Find find) {
  return cuda::with_floating_type(type, [&]<class T>(T element) -> cuda::KernelEntry* {
    if constexpr (std::is_same_v<T, double>) {
      return nullptr;
    } else {
      return cuda::with_constant<kSizes>(size, [&](auto constant) { return find(element, constant); });
    }
  });
}

}  // namespace dnnshim::convolution::narrow
