#include "kernels/convolution/halo_cases.h"
#include "kernels/convolution/trial.h"
#include "ops/convolution/halo/launch.h"

namespace dnnshim::test {
namespace {

using namespace convolution;

void check_halo_plans(int count) {
  const cuda::Device device = open_gpu();
  if (device.facts.tensor_cores != TensorCores::hopper) return skip_case("the halo kernels need Hopper");
  int number = 0;
  for (const HaloCase& one : halo_cases(count, 3e7)) {
    INFO("case " << number++ << ": " << to_text(one.problem));
    Trial trial(one.problem, {.is_fused = one.is_fused}, {device, nullptr});
    const GpuMemory workspace = allocate(halo::workspace_of(one.plan));
    must(cudaMemset(workspace.get(), 0xff, halo::workspace_of(one.plan)));
    CHECK(halo::launch(one.problem, one.plan, trial.operands(true), workspace.get(), {device, nullptr})
              .message() == "");
    trial.compute_on_cpu();
    CHECK(trial.output().count_wrong() == 0);
  }
}

TEST_CASE("Halo plans on every tile", "[convolution][halo]") { check_halo_plans(600); }

TEST_CASE("Fewer halo plans", "[.][sanitize][halo-sanitize]") { check_halo_plans(100); }

}  // namespace
}  // namespace dnnshim::test
