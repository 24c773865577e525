#pragma once

#include "cuda/reduce.cuh"
#include "ops/ctc/kernels/params.cuh"

// A block takes one frame of one sequence at a time.
namespace dnnshim::ctc {

// Calls visit(first, values) with some of this thread's classes at a time, whose loads are in flight
// together. Value k is of the class first + k * blockDim.x, or -inf past the last.
template <class T, class Visit>
__device__ __forceinline__ void for_each_batch(const Problem& problem, const T* x, Visit visit) {
#pragma unroll 1
  for (std::int64_t first = threadIdx.x; first < problem.classes; first += kClassesInFlight * blockDim.x) {
    T values[kClassesInFlight];
#pragma unroll
    for (int k = 0; k < kClassesInFlight; ++k) {
      const std::int64_t c = first + k * blockDim.x;
      values[k] = c < problem.classes ? x[c * problem.x.element] : -cuda::kInfinity<T>;
    }
    visit(first, values);
  }
}

template <class T>
__device__ void fill_frame(const Problem& problem, T* dx, T value) {
  for (std::int64_t c = threadIdx.x; c < problem.classes; c += blockDim.x) dx[c * problem.dx.element] = value;
}

// Also starts the gradient with the probabilities, while the frame is in the cache.
template <class T>
__global__ void __launch_bounds__(kMostFrameThreads) emission_kernel(const Params p) {
  __shared__ T of_warp[2][kMostFrameThreads / kWarpThreads];
  const Problem& problem = p.problem;
  for (std::int64_t row = blockIdx.x; row < std::int64_t{problem.batch} * problem.frames; row += gridDim.x) {
    const std::int64_t n = row / problem.frames;
    const std::int64_t t = row % problem.frames;
    const Sequence sequence = p.workspace.sequences[n];
    const bool writes = p.operands.dx != nullptr &&
                        !(sequence.kind == Sequence::Kind::impossible && problem.skips_impossible);
    T* const dx = writes ? static_cast<T*>(p.operands.dx) + problem.dx.row(t, n) : nullptr;
    if (t >= sequence.frames) {
      if (writes) fill_frame<T>(problem, dx, sequence.kind == Sequence::Kind::invalid ? NAN : 0);
      continue;
    }
    const T* x = static_cast<const T*>(p.operands.x) + problem.x.row(t, n);
    T largest = -cuda::kInfinity<T>;
    T log_sum = 0;
    if (problem.takes_logits) {
      for_each_batch(problem, x, [&](std::int64_t, const auto& values) {
        for (const T value : values) largest = cuda::Max{}(largest, value);
      });
      largest = cuda::reduce_block(largest, cuda::Max{}, of_warp[0]);
      T sum = 0;
      for_each_batch(problem, x, [&](std::int64_t, const auto& values) {
        for (const T value : values) sum += std::exp(value - largest);
      });
      log_sum = std::log(cuda::reduce_block(sum, cuda::Add{}, of_warp[1]));
    }
    for (std::int64_t k = threadIdx.x; k <= sequence.length; k += blockDim.x) {
      const T value = x[(k == 0 ? 0 : p.labels_of(n)[k - 1].value) * problem.x.element];
      p.workspace.emissions[row * (p.plan.labels + 1) + k] =
          problem.takes_logits ? static_cast<double>(value) - largest - log_sum : std::log(value);
    }
    if (!writes) continue;
    __syncthreads();  // dx may be x
    for_each_batch(problem, x, [&](std::int64_t first, const auto& values) {
#pragma unroll
      for (int k = 0; k < kClassesInFlight; ++k) {
        if (const std::int64_t c = first + k * blockDim.x; c < problem.classes)
          dx[c * problem.dx.element] =
              problem.takes_logits ? std::exp(values[k] - largest - log_sum) : values[k];
      }
    });
  }
}

// Takes from each class's probability, which is in dx, the share of all paths that emit it in this frame.
template <class T>
__device__ void subtract_posteriors(const Params& p, std::int64_t n, std::int64_t row, T* dx, T* of_warp) {
  const int length = p.workspace.sequences[n].length;
  const Label* labels = p.labels_of(n);
  const double total = p.workspace.log_likelihoods[n];
  const auto posterior = [&](std::int64_t state) {
    const std::int64_t at = row * p.plan.states + state;
    return std::exp(static_cast<T>(p.workspace.alpha[at] + p.workspace.beta[at] - total));
  };
  T blank = 0;
  for (std::int64_t u = threadIdx.x; u <= length; u += blockDim.x) {
    blank += posterior(2 * u);
    if (u == length || !labels[u].is_first) continue;
    T sum = posterior(2 * u + 1);
    for (int next = labels[u].next; next != 0; next = labels[next].next) sum += posterior(2 * next + 1);
    if (labels[u].value == 0) {
      blank += sum;
    } else {
      dx[labels[u].value * p.problem.dx.element] -= sum;
    }
  }
  blank = cuda::reduce_block(blank, cuda::Add{}, of_warp);
  if (threadIdx.x == 0) dx[0] -= blank;
}

template <class T>
__global__ void __launch_bounds__(kMostFrameThreads) gradient_kernel(const Params p) {
  __shared__ T of_warp[kMostFrameThreads / kWarpThreads];
  const Problem& problem = p.problem;
  for (std::int64_t row = blockIdx.x; row < std::int64_t{problem.batch} * problem.frames; row += gridDim.x) {
    const std::int64_t n = row / problem.frames;
    const std::int64_t t = row % problem.frames;
    if (t >= p.workspace.sequences[n].frames) continue;
    T* dx = static_cast<T*>(p.operands.dx) + problem.dx.row(t, n);
    if (!std::isfinite(p.workspace.log_likelihoods[n])) {
      fill_frame<T>(problem, dx, NAN);
      continue;
    }
    __syncthreads();
    subtract_posteriors(p, n, row, dx, of_warp);
  }
}

}  // namespace dnnshim::ctc
