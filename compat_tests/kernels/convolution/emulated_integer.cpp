#include "kernels/convolution/emulated_integer.h"
// Each group of includes must follow the one before.
#include "emulator/cuda.h"
#include "emulator/launcher.h"

#include "ops/convolution/integer/kernel.cuh"

namespace dnnshim::test {

void run_emulated_int8(const convolution::Problem& problem, const convolution::Operands& operands,
                       bool is_reversed) {
  constexpr DeviceFacts kTuring{.shared_bytes_per_block = 64 << 10};
  emulator::Launcher launcher{kTuring, is_reversed};
  (void)convolution::integer::launch_with(launcher, problem, operands);
}

}  // namespace dnnshim::test
