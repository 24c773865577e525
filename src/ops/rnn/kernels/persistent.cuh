#pragma once

#include "core/integer_math.h"
#include "ops/rnn/kernels/persistent_backward.cuh"
#include "ops/rnn/kernels/persistent_forward.cuh"

// All steps of an LSTM's or a GRU's layer in one launch. A cluster takes a few sequences in one direction,
// and needs nothing from any other. Its warps keep the recurrent weights, and exchange the state through
// shared memory.
namespace dnnshim::rnn {

template <class T, class Pass>
__global__ void __launch_bounds__(Persistence::kMostWarps* kWarpThreads, 1)
    persistent_kernel(const __grid_constant__ PersistentParams<T> params) {
  Pass(params).run();
}

template <int kCells = 1, class T, class Launcher>
void launch_persistent(const Layer<T>& layer, const Persistence& shape, bool is_backward,
                       Launcher& launcher) {
  if constexpr (kCells == 1) {
    if (shape.cells > 1) return launch_persistent<2>(layer, shape, is_backward, launcher);
  }
  const auto launch = [&]<class Pass>() {
    const std::int64_t clusters = ceil_div(layer.sequences.batch, shape.sequences()) * layer.directions;
    launcher.template run<persistent_kernel<T, Pass>>(
        clusters * shape.cluster_blocks, shape.warps * kWarpThreads, shape.shared_bytes(is_backward),
        PersistentParams<T>{layer, shape}, false, shape.cluster_blocks);
  };
  is_backward ? launch.template operator()<PersistentBackward<T, kCells>>()
              : launch.template operator()<PersistentForward<T, kCells>>();
}

}  // namespace dnnshim::rnn
