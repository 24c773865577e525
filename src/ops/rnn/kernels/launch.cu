#include "core/tensor_argument.h"
#include "cuda/launcher.cuh"
#include "ops/rnn/kernels/schedule.cuh"
#include "ops/rnn/launch.h"

namespace dnnshim::rnn {
namespace {

class Launcher : public cuda::Launcher {
 public:
  Launcher(const cuda::Device& device, cudaStream_t stream)
      : cuda::Launcher(device, stream), queue_{device, stream} {}

  template <class T>
  void multiply_on_wgmma([[maybe_unused]] const matrix::Gemm<void, float>& gemm) {
#ifdef DNNSHIM_HAS_WGMMA
    if (failure_.ok()) static_cast<void>(failure_ = matrix::multiply_on_wgmma<T>(gemm, queue_));
#endif
  }

  Status status() const { return failure_.ok() ? cuda::Launcher::status() : failure_; }

 private:
  cuda::Queue queue_;
  Status failure_;
};

}  // namespace

Status run_on_gpu(const Problem& problem, const Operands& operands, const cuda::Device& device,
                  cudaStream_t stream) {
  DNNSHIM_TRY(require_aligned(
      {operands.x, operands.w, operands.hx, operands.cx, operands.y, operands.hy, operands.cy, operands.dy,
       operands.dhy, operands.dcy, operands.dx, operands.dhx, operands.dcx, operands.dw},
      problem.type));
  DNNSHIM_TRY(require_aligned({operands.device_lengths}, ElementType::f32));
  DeviceFacts facts = device.facts;
#ifndef DNNSHIM_HAS_WGMMA
  facts.tensor_cores = std::min(facts.tensor_cores, TensorCores::ampere);
#endif
  Launcher launcher(device, stream);
  launch_kernels(make_plan(problem, facts), problem, operands, launcher);
  return launcher.status();
}

}  // namespace dnnshim::rnn
