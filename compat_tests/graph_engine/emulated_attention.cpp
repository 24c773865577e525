#include "emulated_engine.h"
// Each group of includes must follow the one before.
#include "emulator/cuda.h"
#include "emulator/launcher.h"

#include "ops/attention/hopper/kernels.cuh"
#include "ops/attention/kernels/choose.cuh"

namespace dnnshim::test {
namespace {

template <class T>
void run_wgmma(emulator::Launcher& launcher, const attention::Arguments& arguments,
               const attention::hopper::Launch& launch) {
  using attention::hopper::launch_with;
  (void)(arguments.problem.is_backward ? launch_with<T, true>(launcher, arguments, launch)
                                       : launch_with<T, false>(launcher, arguments, launch));
}

}  // namespace

void run_emulated(const graph::Lowered& graph, const graph::Executable::Attention& work,
                  std::span<void* const> addresses, bool is_reversed, const DeviceFacts& facts) {
  run_emulated(work.rest, work.rest_plan, work.addresses_of_rest(graph, addresses), is_reversed);
  // Misaligned, full of NaN, and with nothing behind it that a sanitizer would let pass.
  std::vector<std::byte> workspace(work.plan.workspace_bytes + 1, std::byte{0xff});
  const attention::Problem problem = work.fused.bind(graph, addresses);
  for (const attention::Step& step : attention::hopper::steps_to_run(problem, work.plan, facts)) {
    const attention::Arguments arguments(problem, step, workspace.data() + 1);
    if (const auto launch =
            work.plan.prefers_wgmma ? attention::hopper::plan_launch(arguments, facts) : std::nullopt) {
      emulator::Launcher launcher{facts, is_reversed};
      problem.type == ElementType::f16 ? run_wgmma<Half>(launcher, arguments, *launch)
                                       : run_wgmma<BFloat16>(launcher, arguments, *launch);
      continue;
    }
    const auto run = [&]<class Work>(std::type_identity<Work>) {
      emulator::run_grid({step.blocks, attention::kThreads, step.shared_bytes, is_reversed},
                         [&] { Work::run(arguments); });
    };
    problem.type == ElementType::f16 ? attention::with_work<Half>(arguments.step, run)
                                     : attention::with_work<BFloat16>(arguments.step, run);
  }
}

}  // namespace dnnshim::test
