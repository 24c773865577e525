#pragma once

#include "ops/convolution/epilogue.cuh"
#include "ops/convolution/halo/fprop.h"
#include "ops/convolution/halo/kernels/load_patch.cuh"

namespace dnnshim::convolution::halo {

struct FpropParams {
  matrix::TensorMap image_map;
  matrix::TensorMap filter_map;
  matrix::TensorMap output_map;
  FpropPlan plan;
  const void* image;
  void* output;
  Epilogue epilogue;
};

// One tile.
struct FpropWork {
  __device__ __forceinline__ FpropWork(const FpropPlan& plan, int index) : axes(plan.axes) {
    const auto [after_column, column_tile] = plan.column_tiles.divmod(index);
    const auto [after_phase, turn] = plan.phase_count.divmod(after_column);
    const auto [its_group, box] = plan.box_count.divmod(after_phase);
    // Phases differ in their taps, so a block must not get the same one in each round.
    const int round = plan.clusters.divmod((after_column - turn) * plan.column_tiles.value()).quotient;
    remainders = axes.phases.at(plan.phase_count.divmod(turn + round).remainder);
    corner = corner_of(plan.boxes, box, plan.box);
    group = its_group;
    first_column = column_tile * plan.tile.columns;
  }

  __device__ __forceinline__ const PhaseAxis& axis(int a) const { return axes.of_phase[a][remainders[a]]; }
  __device__ __forceinline__ bool has_taps() const {
    return axis(0).window * axis(1).window * axis(2).window > 0;
  }

  // Calls visit(first + each axis's tap times its step).
  template <class Visit>
  __device__ __forceinline__ void for_each_tap(int first, const Point& steps, Visit visit) const {
    const int windows[] = {axis(0).window, axis(1).window, axis(2).window};
#pragma unroll 1
    for (int d = 0; d < windows[2]; ++d) {
#pragma unroll 1
      for (int h = 0; h < windows[1]; ++h) {
#pragma unroll 1
        for (int w = 0; w < windows[0]; ++w) visit(first + w * steps[0] + h * steps[1] + d * steps[2]);
      }
    }
  }

  const FpropAxes& axes;
  Point remainders;  // the phase
  Point corner;      // among its positions
  int group;
  int first_column;
};

}  // namespace dnnshim::convolution::halo
