#pragma once

#include <array>

#include "cuda/dispatch.cuh"
#include "ops/convolution/depthwise/kernels/strip.cuh"

namespace dnnshim::convolution::depthwise {

template <class Find>
cuda::KernelEntry* with_short_type(ElementType type, Find find) {
  return cuda::with_floating_type(type, [&]<class T>(T element) -> cuda::KernelEntry* {
    if constexpr (sizeof(T) <= 4) return find(element);
    return nullptr;
  });
}

inline constexpr std::array kWindows{3, 5, 7};
inline constexpr std::array kPaces{0, 1, 2};

// Calls find with the Walker for a plan.
template <bool kPacked, class Find>
cuda::KernelEntry* with_walker(ElementType type, const Stencil& stencil, Find find) {
  return with_short_type(type, [&]<class T>(T) {
    return cuda::with_constant<kWindows>(stencil.window, [&]<class Window>(Window) {
      return cuda::with_constant<kPaces>(static_cast<int>(stencil.pace), [&]<class Number>(Number) {
        return find(Walker<T, Window::value, static_cast<Pace>(Number::value), kPacked>{});
      });
    });
  });
}

}  // namespace dnnshim::convolution::depthwise
