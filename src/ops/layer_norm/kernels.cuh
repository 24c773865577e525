#pragma once

#include "cuda/cached.cuh"
#include "cuda/dependent_launch.cuh"
#include "cuda/reduce.cuh"
#include "ops/layer_norm/plan.h"

namespace dnnshim::layer_norm {

// Elements as they are stored, so that 16-bit ones take half the registers.
template <class T>
struct Chunk {
  static constexpr int kPerVector = cuda::kElementsPerVector<T>;
  cuda::Pack<T, kPerVector> vectors[kChunk / kPerVector] = {};

  // Those from `count` on stay 0.
  __device__ __forceinline__ void load(const T* from, int count, bool has_vectors) {
    if (count <= 0) return;
#pragma unroll
    for (int v = 0; v < kChunk / kPerVector; ++v) {
      if (has_vectors) {
        vectors[v] = cuda::load<kPerVector>(from + v * kPerVector);
        continue;
      }
#pragma unroll
      for (int k = 0; k < kPerVector; ++k) {
        if (v * kPerVector + k < count) vectors[v].set(k, from[v * kPerVector + k]);
      }
    }
  }

  __device__ __forceinline__ void widen(float (&values)[kChunk]) const {
#pragma unroll
    for (int v = 0; v < kChunk / kPerVector; ++v) cuda::widen(vectors[v], values + v * kPerVector);
  }

  static __device__ __forceinline__ void store(T* to, const float (&values)[kChunk], int count,
                                               bool has_vectors) {
#pragma unroll
    for (int first = 0; first < kChunk; first += kPerVector) {
      if (has_vectors) {
        cuda::store_whole(to + first, cuda::narrow<T, kPerVector>(values + first));
        continue;
      }
#pragma unroll
      for (int k = first; k < first + kPerVector; ++k) {
        if (k < count) to[k] = static_cast<T>(values[k]);
      }
    }
  }
};

struct SumPair {
  float first;
  float second;

  __device__ __forceinline__ SumPair operator+(const SumPair& other) const {
    return {first + other.first, second + other.second};
  }
};

// A thread's part in its group's rows. With kHasVectors, every chunk is whole and aligned.
template <class T, int kChunks, bool kHasVectors>
class RowPart {
 public:
  __device__ __forceinline__ explicit RowPart(const Arguments& arguments)
      : arguments_(arguments), rank_(static_cast<int>(threadIdx.x) % arguments.plan.row_threads) {}

  __device__ __forceinline__ std::int64_t group() const {
    const Plan& plan = arguments_.plan;
    return first_group() + static_cast<int>(threadIdx.x) / plan.row_threads;
  }

  // Calls visit(row, exists). A block's groups take turns together, since they may share a warp.
  template <class Visit>
  __device__ __forceinline__ void for_each_row(Visit visit) const {
    const std::int64_t own = group() - first_group();
    for (std::int64_t first = first_group(); first < arguments_.problem.rows;
         first += arguments_.plan.groups())
      visit(first + own, first + own < arguments_.problem.rows);
  }

  // Calls visit(chunk, first column, columns from there on) for those that the row has.
  template <class Visit>
  __device__ __forceinline__ void for_each_chunk(Visit visit) const {
#pragma unroll
    for (int c = 0; c < kChunks; ++c) {
      const int column = (c * arguments_.plan.row_threads + rank_) * kChunk;
      if (column < arguments_.problem.width)
        visit(c, column, kHasVectors ? kChunk : arguments_.problem.width - column);
    }
  }

  __device__ __forceinline__ void load(Chunk<T> (&chunks)[kChunks], const void* tensor,
                                       std::int64_t row) const {
    for_each_chunk([&](int c, int column, int count) {
      chunks[c].load(static_cast<const T*>(tensor) + row * arguments_.problem.width + column, count,
                     kHasVectors);
    });
  }

  // A block has no registers for a second row, so L2 holds it.
  __device__ __forceinline__ void prefetch_next(std::int64_t row) const {
    const Operands& operands = arguments_.operands;
    row += arguments_.plan.groups();
    if (row >= arguments_.problem.rows) return;
    if (is_first()) cuda::prefetch(operands.inverse_deviation + row);
    if (is_first() && arguments_.problem.is_centred) cuda::prefetch(operands.mean + row);
    for_each_chunk([&](int, int column, int) {
      for (const void* tensor : {operands.x, operands.dy})
        cuda::prefetch(static_cast<const T*>(tensor) + row * arguments_.problem.width + column);
    });
  }

  __device__ __forceinline__ void store(const float (&values)[kChunk], std::int64_t row, int column,
                                        int count) const {
    Chunk<T>::store(static_cast<T*>(arguments_.operands.result) + row * arguments_.problem.width + column,
                    values, count, kHasVectors);
  }

  // All are `absent` if there is no such tensor.
  __device__ __forceinline__ void load_parameters(float (&values)[kChunk], const void* tensor, float absent,
                                                  int column, int count) const {
    const auto load_as = [&](auto chunk, const auto* elements) {
      chunk.load(elements + column, count, kHasVectors);
      chunk.widen(values);
    };
    if (tensor == nullptr) {
#pragma unroll
      for (float& value : values) value = absent;
    } else if (sizeof(T) == sizeof(float) || arguments_.problem.has_f32_parameters) {
      load_as(Chunk<float>(), static_cast<const float*>(tensor));
    } else {
      load_as(Chunk<T>(), static_cast<const T*>(tensor));
    }
  }

  // Over the row. Every thread gets it.
  template <class Value>
  __device__ __forceinline__ Value sum(Value value) {
    // Two, so that a thread may start on the next sum while another still reads this one.
    __shared__ Value of_warp[2][kMostThreads / kWarpThreads];
    if (arguments_.plan.row_threads <= kWarpThreads)
      return cuda::reduce_warp(value, cuda::Add(), arguments_.plan.row_threads);
    return cuda::reduce_block(value, cuda::Add(), of_warp[turn_ ^= 1]);
  }

  __device__ __forceinline__ bool is_first() const { return rank_ == 0; }

 private:
  __device__ __forceinline__ std::int64_t first_group() const {
    return std::int64_t{blockIdx.x} * (arguments_.plan.threads / arguments_.plan.row_threads);
  }

  const Arguments& arguments_;
  int rank_;
  int turn_ = 0;
};

// The variance is of the centred values, so that a large mean costs no digits.
template <class T, bool kHasVectors>
__global__ __launch_bounds__(kMostThreads) void forward_kernel(const __grid_constant__ Arguments arguments) {
  constexpr int kChunks = kForwardChunks;
  const Operands& operands = arguments.operands;
  const auto width = static_cast<float>(arguments.problem.width);
  const float epsilon =
      operands.epsilon_in_memory != nullptr ? *operands.epsilon_in_memory : operands.epsilon;
  RowPart<T, kChunks, kHasVectors> part(arguments);
  part.for_each_row([&](std::int64_t row, bool exists) {
    Chunk<T> x[kChunks];
    if (exists) part.load(x, operands.x, row);
    const auto mean_of = [&](auto term) {
      float total = 0;
      part.for_each_chunk([&](int c, int, int count) {
        float values[kChunk];
        x[c].widen(values);
        total +=
            cuda::reduce_tree<kChunk>(cuda::Add(), [&](int k) { return k < count ? term(values[k]) : 0.0F; });
      });
      return part.sum(total) / width;
    };
    const float mean = arguments.problem.is_centred ? mean_of([](float value) { return value; }) : 0;
    const float inverse =
        1 / sqrtf(mean_of([&](float value) { return (value - mean) * (value - mean); }) + epsilon);
    if (!exists) return;
    if (part.is_first() && operands.mean != nullptr) operands.mean[row] = mean;
    if (part.is_first() && operands.inverse_deviation != nullptr) operands.inverse_deviation[row] = inverse;
    part.for_each_chunk([&](int c, int column, int count) {
      float values[kChunk], scale[kChunk], bias[kChunk];
      x[c].widen(values);
      part.load_parameters(scale, operands.scale, 1, column, count);
      part.load_parameters(bias, operands.bias, 0, column, count);
#pragma unroll
      for (int k = 0; k < kChunk; ++k) values[k] = fmaf((values[k] - mean) * inverse, scale[k], bias[k]);
      part.store(values, row, column, count);
    });
  });
}

template <class T, int kChunks, bool kHasVectors>
__global__ __launch_bounds__(kMostThreads) void backward_kernel(const __grid_constant__ Arguments arguments) {
  const Problem& problem = arguments.problem;
  const Operands& operands = arguments.operands;
  cuda::start_dependent_kernel();
  RowPart<T, kChunks, kHasVectors> part(arguments);
  float dscale[kChunks][kChunk] = {};
  float dbias[kChunks][kChunk] = {};
  float scale[kChunks][kChunk];
  const auto load_scale = [&](int c, int column, int count) {
    part.load_parameters(scale[c], operands.scale, 1, column, count);
  };
  constexpr bool kKeepsScale = kChunks < kMostBackwardChunks;
  if constexpr (kKeepsScale) part.for_each_chunk(load_scale);
  const float share = 1 / static_cast<float>(problem.width);
  part.for_each_row([&](std::int64_t row, bool exists) {
    Chunk<T> x[kChunks];
    Chunk<T> dy[kChunks];
    if (exists) part.load(x, operands.x, row), part.load(dy, operands.dy, row);
    const float mean = exists && problem.is_centred ? operands.mean[row] : 0;
    const float inverse = exists ? operands.inverse_deviation[row] : 0;
    part.prefetch_next(row);
    // Calls visit(k, normalised x, dy, dy * scale).
    const auto for_each_element = [&](int c, int column, int count, auto visit) {
      float values[kChunk], gradients[kChunk];
      x[c].widen(values);
      dy[c].widen(gradients);
      if constexpr (!kKeepsScale) load_scale(c, column, count);
#pragma unroll
      for (int k = 0; k < kChunk; ++k)
        visit(k, k < count ? (values[k] - mean) * inverse : 0, gradients[k], gradients[k] * scale[c][k]);
    };
    SumPair sums{};
    part.for_each_chunk([&](int c, int column, int count) {
      for_each_element(c, column, count, [&](int k, float normalised, float gradient, float scaled) {
        sums = sums + SumPair{scaled, scaled * normalised};
        dscale[c][k] = fmaf(gradient, normalised, dscale[c][k]);
        dbias[c][k] += gradient;
      });
    });
    sums = part.sum(sums);
    if (!exists) return;
    const float centre = problem.is_centred ? sums.first * share : 0;
    const float along = sums.second * share;
    part.for_each_chunk([&](int c, int column, int count) {
      float dx[kChunk];
      for_each_element(c, column, count, [&](int k, float normalised, float, float scaled) {
        dx[k] = (scaled - centre - normalised * along) * inverse;
      });
      part.store(dx, row, column, count);
    });
  });
  float* partials = arguments.partials + part.group() * 2 * problem.width;
  part.for_each_chunk([&](int c, int column, int count) {
    Chunk<float>::store(partials + column, dscale[c], count, kHasVectors);
    Chunk<float>::store(partials + problem.width + column, dbias[c], count, kHasVectors);
  });
}

// Calls use<kernel>() with that of the pass over the rows.
template <class T, bool kHasVectors = true, class Use>
auto with_row_kernel(const Arguments& arguments, Use use) {
  if constexpr (kHasVectors) {
    if (!arguments.has_vectors) return with_row_kernel<T, false>(arguments, use);
  }
  if (!arguments.problem.is_backward) return use.template operator()<forward_kernel<T, kHasVectors>>();
  if (arguments.plan.chunks == kFewestBackwardChunks)
    return use.template operator()<backward_kernel<T, kFewestBackwardChunks, kHasVectors>>();
  return use.template operator()<backward_kernel<T, kMostBackwardChunks, kHasVectors>>();
}

// Adds up the groups' sums, in a fixed order.
template <class T>
__global__ __launch_bounds__(kSumWarps* kWarpThreads) void sum_kernel(
    const __grid_constant__ Arguments arguments) {
  __shared__ float of_warp[kSumWarps][kWarpThreads];
  const int width = arguments.problem.width;
  const int lane = static_cast<int>(threadIdx.x % kWarpThreads);
  const int warp = static_cast<int>(threadIdx.x / kWarpThreads);
  const int column = static_cast<int>(blockIdx.x) * kWarpThreads + lane;
  const std::int64_t groups = column < 2 * width ? arguments.plan.groups() : 0;
  cuda::wait_for_previous_kernel();
  float sum = 0;
#pragma unroll 4
  for (std::int64_t group = warp; group < groups; group += kSumWarps)
    sum += arguments.partials[group * 2 * width + column];
  of_warp[warp][lane] = sum;
  __syncthreads();
  void* output = column < width ? arguments.operands.dscale : arguments.operands.dbias;
  if (warp != 0 || column >= 2 * width || output == nullptr) return;
  sum = cuda::reduce_tree<kSumWarps>(cuda::Add(), [&](int w) { return of_warp[w][lane]; });
  if (arguments.problem.has_f32_parameters) {
    static_cast<float*>(output)[column % width] = sum;
  } else {
    static_cast<T*>(output)[column % width] = static_cast<T>(sum);
  }
}

}  // namespace dnnshim::layer_norm
