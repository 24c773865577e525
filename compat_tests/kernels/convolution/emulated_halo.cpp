#include "kernels/convolution/emulated_halo.h"

#include "kernels/convolution/dense_host.h"
// Each group of includes must follow the one before.
#include "emulator/cuda.h"
#include "emulator/launcher.h"

#include "ops/convolution/halo/kernels/fprop.cuh"
#include "ops/convolution/halo/kernels/wgrad.cuh"

namespace dnnshim::test {

void run_emulated(const HaloCase& one, const convolution::Operands& operands, bool is_reversed) {
  using namespace convolution;
  const Problem& problem = one.problem;
  const auto* fprop = std::get_if<halo::FpropPlan>(&one.plan);
  const auto* wgrad = std::get_if<halo::WgradPlan>(&one.plan);
  std::vector<std::byte> workspace(halo::workspace_of(one.plan), std::byte{0xff});
  HostExecutor host(problem, wgrad != nullptr ? wgrad->splits : 1, operands);
  if (fprop != nullptr && fprop->filter_form == halo::FilterForm::gathered)
    (void)host.gather(halo::filter_gather(problem, operands.tensors[kFilter], workspace.data()));
  emulator::Launcher launcher{kHopperFacts, is_reversed};
  const auto launch = [&](const auto& plan, const Operands& given) {
    if (problem.type == ElementType::f16)
      return halo::launch_with<Half>(launcher, problem, plan, given, workspace.data());
    if (problem.type == ElementType::bf16)
      return halo::launch_with<BFloat16>(launcher, problem, plan, given, workspace.data());
    return halo::launch_with<float>(launcher, problem, plan, given, workspace.data());
  };
  if (fprop != nullptr) {
    (void)launch(*fprop, operands);
    return;
  }
  (void)halo::for_each_launch(
      problem, *wgrad, operands, workspace.data(), [&](const Gather& job) { return host.gather(job); },
      launch);
  (void)host.add_partials(reinterpret_cast<const float*>(workspace.data()), problem.shape(kFilter).elements(),
                          halo::partial_strides(problem));
}

}  // namespace dnnshim::test
