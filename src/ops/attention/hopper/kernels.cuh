#pragma once

#include "core/for_each_constant.h"
#include "ops/attention/hopper/backward.cuh"
#include "ops/attention/hopper/forward.cuh"
#include "ops/attention/hopper/producer.cuh"

namespace dnnshim::attention::hopper {

// nvcc takes no structure as a template argument of a kernel.
template <class T, Kernel kKernel, int kWidth, bool kIsGeneral, int kConsumers, int kBlocks, bool kSumsDq>
__global__ __launch_bounds__(matrix::threads_with(kConsumers),
                             kBlocks) void wgmma_attention(const __grid_constant__ Params params) {
  constexpr Config kConfig{kKernel, kWidth, kIsGeneral, kConsumers, kBlocks, kSumsDq};
  if (threadIdx.x == 0) Shared<T, kConfig>().init();
  using Pass =
      std::conditional_t<kConfig.kernel == Kernel::forward, Forward<T, kConfig>, Backward<T, kConfig>>;
  matrix::specialize_warps<kConfig.consumers, kConsumers * kBlocks == 2 ? 40 : 32, kBlocks>(
      [&](int warp) { Producer<T, kConfig>::run(params, warp); }, [&](int warp) { Pass::run(params, warp); });
}

template <class T, bool kIsBackward, class Launcher>
Status launch_with(Launcher& launcher, const Arguments& arguments, const Launch& launch) {
  Params params{{}, arguments, launch};
  for (int port = 0; port < kLoadedPorts; ++port) {
    if (const auto box = box_of(arguments.problem, launch.config, static_cast<Port>(port)))
      DNNSHIM_TRY(matrix::encode(*box, params.maps[port]));
  }
  for_each_constant<kConfigs>([&]<Config kConfig>() {
    if constexpr ((kConfig.kernel != Kernel::forward) == kIsBackward) {
      if (launch.config != kConfig) return;
      const Problem& problem = arguments.problem;
      const std::int64_t tiles = std::int64_t{problem.batch} * problem.heads *
                                 rows_with_terms(problem.queries) / matrix::kWarpgroupRows;
      if constexpr (kConfig.sums_dq)
        launcher.template run<start_query_sums<T, kConfig.width>>(tiles, matrix::kWarpgroupThreads, 0,
                                                                  arguments);
      launcher.template run<wgmma_attention<T, kConfig.kernel, kConfig.width, kConfig.is_general,
                                            kConfig.consumers, kConfig.blocks, kConfig.sums_dq>>(
          launch.blocks, matrix::threads_with(kConfig.consumers), kConfig.shared_bytes(), params);
      if constexpr (kConfig.sums_dq)
        launcher.template run<round_query_sums<T, kConfig.width>>(tiles, matrix::kWarpgroupThreads, 0,
                                                                  arguments);
    }
  });
  return launcher.status();
}

}  // namespace dnnshim::attention::hopper
