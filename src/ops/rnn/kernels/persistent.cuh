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

template <int kCells, class Precision, class T, class Launcher>
void launch_persistent_as(const Layer<T>& layer, const Persistence& shape, bool is_backward,
                          Launcher& launcher) {
  const auto launch = [&]<class Pass>() {
    const std::int64_t clusters = ceil_div(layer.sequences.batch, shape.sequences()) * layer.directions;
    launcher.template run<persistent_kernel<T, Pass>>(
        clusters * shape.cluster_blocks, shape.warps * kWarpThreads, shape.shared_bytes(is_backward),
        PersistentParams<T>{layer, shape}, false, shape.cluster_blocks);
  };
  is_backward ? launch.template operator()<PersistentBackward<T, kCells, Precision>>()
              : launch.template operator()<PersistentForward<T, kCells, Precision>>();
}

// kMma tells whether the layer's other products are on tensor cores.
template <bool kMma, class T, class Launcher>
void launch_persistent(const Layer<T>& layer, const Persistence& shape, bool is_backward,
                       Launcher& launcher) {
  if constexpr (std::is_same_v<T, float>) {
    if (shape.fma_sequences > 0)
      return launch_persistent_as<1, Precision<false, kMma>>(layer, shape, is_backward, launcher);
  }
  if constexpr (kMma) {
    shape.cells > 1 ? launch_persistent_as<2, Precision<true, true>>(layer, shape, is_backward, launcher)
                    : launch_persistent_as<1, Precision<true, true>>(layer, shape, is_backward, launcher);
  }
}

}  // namespace dnnshim::rnn
