#include "ops/softmax/entry_points.h"

#include "core/backend.h"
#include "core/handle.h"
#include "ops/softmax/check.h"
#include "ops/softmax/cpu.h"
#include "ops/softmax/launch.h"

namespace dnnshim::softmax {
namespace {

Status check_and_run(const Handle* handle, const Call& call, const Operands& operands) {
  DNNSHIM_TRY(require_ours(handle, Operation::softmax));
  Problem problem;
  DNNSHIM_TRY(check(call, handle->settings, problem));
  return run_on_backend(*handle, problem, operands);
}

}  // namespace

Status forward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algorithm, cudnnSoftmaxMode_t mode,
               const void* alpha, cudnnTensorDescriptor_t x_desc, const void* x, const void* beta,
               cudnnTensorDescriptor_t y_desc, void* y) {
  const std::array<TensorArgument, 2> tensors{{{"y", y_desc, y}, {"x", x_desc, x}}};
  return check_and_run(handle, {Direction::forward, algorithm, mode, alpha, beta, tensors}, {y, {x}});
}

Status backward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algorithm, cudnnSoftmaxMode_t mode,
                const void* alpha, cudnnTensorDescriptor_t y_desc, const void* y,
                cudnnTensorDescriptor_t dy_desc, const void* dy, const void* beta,
                cudnnTensorDescriptor_t dx_desc, void* dx) {
  const std::array<TensorArgument, 3> tensors{{{"dx", dx_desc, dx}, {"y", y_desc, y}, {"dy", dy_desc, dy}}};
  return check_and_run(handle, {Direction::backward, algorithm, mode, alpha, beta, tensors}, {dx, {y, dy}});
}

}  // namespace dnnshim::softmax
