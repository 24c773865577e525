#pragma once

#include <cstddef>
#include <optional>

#include "core/device_facts.h"
#include "ops/convolution/problem.h"

// A method is a family of kernels, in a folder of its own. Its `plan.h` is pure, and declares
//   Demand demand(const Problem&, const DeviceFacts&);
// Its `launch.h` declares
//   Status launch(const Problem&, const Operands&, void* workspace, const cuda::Queue&);
// A demand is made before any pointer is known. So `launch` may decline pointers that are badly aligned,
// before it writes anything, and the call then goes to the method that takes everything.
namespace dnnshim::convolution {

// The bytes of workspace that a method needs for a problem, or nothing if it does not take the problem.
using Demand = std::optional<std::size_t>;

constexpr bool allows_tensor_cores(const Problem& problem, const DeviceFacts& facts) {
  if (facts.tensor_cores == TensorCores::none || problem.compute_type == ElementType::f64) return false;
  return problem.type == ElementType::f32 ? problem.math != Math::fma : size_of(problem.type) == 2;
}

// A build without CUDA has every method's plans, for tests and the harness.
#ifdef DNNSHIM_LACKS_CUTLASS
inline constexpr bool kHasCutlass = false;
#else
inline constexpr bool kHasCutlass = true;
#endif

// No method asks for more, whatever the batch.
inline constexpr std::size_t kMostWorkspace = std::size_t{256} << 20;

// A method's workspace is aligned to this.
inline constexpr std::size_t kWorkspaceAlignment = 256;

}  // namespace dnnshim::convolution
