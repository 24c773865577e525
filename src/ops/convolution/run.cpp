#include "ops/convolution/run.h"

#include "core/required.h"
#include "ops/convolution/cpu.h"

namespace dnnshim::convolution {

Status require_ours(const Handle* handle) {
  DNNSHIM_TRY(require_non_null({{"handle", handle}}));
  const Settings& settings = handle->settings;
  if (settings.forwarding.demands(Operation::convolution)) return leave_to_real();
  if (settings.backend == Backend::cpu) {
    // On this backend only a library named in DNNSHIM_CUDNN removes the obstacle.
    return settings.forwarding.obstacle == nullptr ? leave_to_real() : Status{};
  }
  // A handle with a twin has a real library, so nobody would read the message that each call would allocate.
  if (handle->twin.is_current.load(std::memory_order_relaxed)) return leave_to_real();
  return not_supported("on a GPU dnnshim leaves convolution to the real cuDNN");
}

Status run(const Handle&, const Problem& problem, const Operands& operands) {
  run_on_cpu(problem, operands);
  return {};
}

}  // namespace dnnshim::convolution
