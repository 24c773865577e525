#include "ops/convolution/dense/launch.h"

#include "ops/convolution/dense/kernels/params.h"
#include "ops/convolution/dense/schedule.h"
#include "ops/convolution/dense/tiling.h"
#include "ops/convolution/implicit_gemm/launch_gather.h"
#include "ops/convolution/split_k.h"

namespace dnnshim::convolution::dense {
namespace {

constexpr bool is_built([[maybe_unused]] Mainloop mainloop) {
#if defined(DNNSHIM_LACKS_CUTLASS)
  return false;
#elif defined(DNNSHIM_HAS_HOPPER)
  return true;
#else
  return mainloop == Mainloop::ampere;
#endif
}

template <Mainloop kMainloop>
Status launch_on(const TileConfig& tile, const Gemm& gemm, const cuda::Queue& queue) {
  if constexpr (is_built(kMainloop)) {
    return tile.op == Operator::fprop ? launch_gemm<kMainloop, Operator::fprop>(tile, gemm, queue)
                                      : launch_gemm<kMainloop, Operator::wgrad>(tile, gemm, queue);
  } else {
    return cuda::launch_status(cudaErrorInvalidDeviceFunction);
  }
}

class Gpu final : public Executor {
 public:
  Gpu(const Problem& problem, const Plan& plan, const Operands& operands, const cuda::Queue& queue)
      : problem_(problem), plan_(plan), operands_(operands), queue_(queue) {}

  Status gather(const Gather& job) override { return launch_gather(job, queue_); }

  Status multiply(const Gemm& gemm) override {
    const TileConfig tile = choose_tile(gemm, queue_.device.facts);
    return tile.mainloop == Mainloop::hopper ? launch_on<Mainloop::hopper>(tile, gemm, queue_)
                                             : launch_on<Mainloop::ampere>(tile, gemm, queue_);
  }

  Status add_partials(const float* sums, std::int64_t split_stride, const Strides& strides) override {
    return reduce_split_k(problem_, operands_, {sums, plan_.k_splits, split_stride, strides}, queue_);
  }

 private:
  const Problem& problem_;
  const Plan& plan_;
  const Operands& operands_;
  const cuda::Queue& queue_;
};

Status launch_as_planned(std::optional<Plan> (*planner)(const Problem&, const DeviceFacts&),
                         const Problem& problem, const Operands& operands, void* workspace,
                         const cuda::Queue& queue) {
  const Problem form = form_of(problem, queue.device.facts);
  const std::optional<Plan> plan = planner(form, queue.device.facts);
  if (!plan) return not_supported("no matrix product fits");
  DNNSHIM_TRY(require_prior_as_output(problem, operands));
  return launch(form, *plan, operands, workspace, queue);
}

}  // namespace

Status launch(const Problem& problem, const Operands& operands, void* workspace, const cuda::Queue& queue) {
  const auto planner = [](const Problem& form, const DeviceFacts& facts) { return make_plan(form, facts); };
  return launch_as_planned(planner, problem, operands, workspace, queue);
}

Status launch(const Problem& problem, const Plan& plan, const Operands& operands, void* workspace,
              const cuda::Queue& queue) {
  Gpu gpu(problem, plan, operands, queue);
  return schedule(problem, plan, operands, workspace, gpu);
}

}  // namespace dnnshim::convolution::dense

namespace dnnshim::convolution::dense_split {

Status launch(const Problem& problem, const Operands& operands, void* workspace, const cuda::Queue& queue) {
  return dense::launch_as_planned(make_plan, problem, operands, workspace, queue);
}

}  // namespace dnnshim::convolution::dense_split

namespace dnnshim::convolution::dense_modest {

Status launch(const Problem& problem, const Operands& operands, void* workspace, const cuda::Queue& queue) {
  return dense::launch_as_planned(make_plan, problem, operands, workspace, queue);
}

}  // namespace dnnshim::convolution::dense_modest
