#include "emulated.h"

#include <stdexcept>
#include <vector>
// Each group of includes must follow the one before.
#include "emulator/cuda.h"
#include "emulator/launcher.h"

#include "matrix/gemm.cuh"
#include "ops/ctc/kernels/schedule.cuh"
#include "ops/rnn/kernels/schedule.cuh"

namespace dnnshim::test {
namespace {

struct RnnLauncher : emulator::Launcher {
  template <class T>
  void multiply_on_wgmma(const matrix::Gemm<void, float>& gemm) {
    if (!matrix::launch_wgmma_gemm<T>(gemm, *this).ok()) throw std::logic_error("the GEMM was not launched");
  }
};

}  // namespace

void run_emulated(const ctc::Problem& problem, const ctc::Operands& operands, const DeviceFacts& facts,
                  bool is_reversed) {
  emulator::Launcher launcher{facts, is_reversed};
  if (problem.type == ElementType::f64) return ctc::launch_kernels<double>(problem, operands, launcher);
  ctc::launch_kernels<float>(problem, operands, launcher);
}

void run_emulated(const rnn::Problem& problem, const rnn::Operands& operands, const DeviceFacts& facts,
                  bool is_reversed) {
  RnnLauncher launcher{{facts, is_reversed}};
  rnn::launch_kernels(rnn::make_plan(problem, facts), problem, operands, launcher);
}

}  // namespace dnnshim::test
