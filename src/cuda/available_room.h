#pragma once

#include <cuda_runtime_api.h>

#include "cuda/less_room.h"

namespace dnnshim::cuda {

// The blocks of a plan that must all be on the GPU at once.
enum class Together { none, cluster, grid };

// While the launch of such blocks is refused, plans again for less room, with the make_plan of the geometry's
// namespace.
template <class Plan, class Geometry, class Launch>
cudaError_t launch_in_available_room(Plan& plan, const Geometry& geometry, DeviceFacts facts,
                                     Together (*together)(const Plan&), const Launch& launch) {
  cudaError_t error = launch();
  while (error != cudaSuccess && together(plan) != Together::none) {
    assume_less_room(facts, together(plan) == Together::grid);
    plan = make_plan(geometry, facts);
    error = launch();
  }
  return error;
}

}  // namespace dnnshim::cuda
