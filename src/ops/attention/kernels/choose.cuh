#pragma once

#include "ops/attention/kernels/bias_gradient.cuh"
#include "ops/attention/kernels/forward.cuh"

namespace dnnshim::attention {

// Calls use(std::type_identity<Work>()) for the class whose run() is a block of the step.
template <class T, int kWidth = 64, class Use>
auto with_work(const Step& step, Use use) {
  using std::type_identity;
  if constexpr (kWidth < kWidestHead) {
    if (step.width > kWidth) return with_work<T, 2 * kWidth>(step, use);
    if (step.kernel == Kernel::key_value_gradients)
      return use(type_identity<Backward<T, kWidth, Kernel::key_value_gradients>>());
  } else {
    if (step.kernel == Kernel::key_gradient)
      return use(type_identity<Backward<T, kWidth, Kernel::key_gradient>>());
    if (step.kernel == Kernel::value_gradient)
      return use(type_identity<Backward<T, kWidth, Kernel::value_gradient>>());
  }
  switch (step.kernel) {
    case Kernel::forward:
      if (step.is_plain) return use(type_identity<Forward<T, kWidth, false, true>>());
      return use(type_identity<Forward<T, kWidth, false>>());
    case Kernel::split_forward:
      if (step.is_plain) return use(type_identity<Forward<T, kWidth, true, true>>());
      return use(type_identity<Forward<T, kWidth, true>>());
    case Kernel::merge: return use(type_identity<Merge<T>>());
    case Kernel::bias_gradient: return use(type_identity<BiasGradient<T>>());
    default: return use(type_identity<Backward<T, kWidth, Kernel::query_gradient>>());
  }
}

}  // namespace dnnshim::attention
