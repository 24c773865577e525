#include "ops/convolution/route.h"

#include "core/backend.h"
#include "cuda/device.h"
#include "ops/convolution/routing_policy.h"

namespace dnnshim::convolution {
namespace {

bool is_refused_by_cudnn(const Handle& handle, const Described& described, const Problem& problem) {
  return !is_always_supported_by_cudnn(problem) &&
         !handle.real_library_convolves(handle, static_cast<int>(problem.direction), *described.image,
                                        *described.filter, *described.convolution, *described.result);
}

}  // namespace

Status require_no_real_cudnn(const Handle* handle) {
  return dnnshim::require_no_real_cudnn(handle, Operation::convolution);
}

Status require_ours(const Handle* handle) {
  DNNSHIM_TRY(dnnshim::require_ours(handle, Operation::convolution));
  return handle->has_gpu() ? Status{} : require_no_real_cudnn(handle);
}

Status require_our_bias_gradient(const Handle* handle) {
  DNNSHIM_TRY(require_ours(handle));
  const bool has_clusters = handle->has_gpu() && handle->device().facts.max_cluster_blocks > 1;
  return has_clusters ? Status{} : require_no_real_cudnn(handle);
}

Status require_ours(const Handle* handle, const Described& described) {
  constexpr int kAnyButZero = 1;
  return require_ours(handle, described, kAnyButZero);
}

Status require_ours(const Handle* handle, const Described& described, int algorithm) {
  DNNSHIM_TRY(dnnshim::require_ours(handle, Operation::convolution));
  if (!has_real_cudnn(*handle)) return {};
  Problem problem;
  if (!check(described, problem).ok() || problem.type == ElementType::int8) return leave_to_real();
  const bool is_faster = handle->has_gpu() && beats_cudnn(problem, handle->device().facts);
  if (is_faster && !(algorithm == 0 && is_faster_only_with_workspace(problem))) return {};
  return is_refused_by_cudnn(*handle, described, problem) ? Status{} : leave_to_real();
}

bool forwards_id_zero(const Handle& handle, const Problem& problem) {
  return is_faster_only_with_workspace(problem) && has_real_cudnn(handle) && handle.has_gpu() &&
         beats_cudnn(problem, handle.device().facts);
}

Status as_final(const Status& status) { return {status.code(), status.message()}; }

}  // namespace dnnshim::convolution
