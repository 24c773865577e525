#pragma once

#include "cuda/exponential.cuh"
#include "cuda/reduce.cuh"
#include "ops/ctc/kernels/params.cuh"

namespace dnnshim::ctc {

inline constexpr double kLogOfZero = -cuda::kInfinity<double>;

// Log probabilities grow with the frames, and in float a sequence of 1,000 would lose four digits of its
// gradient. So they are doubles, and only their differences go through the exponentials of T.
template <class T>
__device__ __forceinline__ double log_sum_exp(double a, double b, double c) {
  const double larger = a > b ? a : b;  // a NaN comes out through its own term
  const double largest = larger > c ? larger : c;
  const double shift = largest == kLogOfZero ? 0 : largest;
  if constexpr (std::is_same_v<T, double>) {
    return shift + std::log(std::exp(a - shift) + std::exp(b - shift) + std::exp(c - shift));
  } else {
    // The sum is from 1 to 3, where the hardware's logarithm is right to 2^-21.
    const auto term = [&](double x) {
      return cuda::exp2_without_subnormals(static_cast<float>(x - shift) * cuda::kLog2E);
    };
    return shift + __logf(term(a) + term(b) + term(c));
  }
}

// Beta is alpha with the frames and the states in reverse, so `turn` and `s` count from where it starts.
template <class T>
class Recursion {
 public:
  __device__ Recursion(const Params& p, std::int64_t n, bool is_beta)
      : p_(p),
        labels_(p.labels_of(n)),
        sequence_(p.workspace.sequences[n]),
        first_row_(n * p.problem.frames),
        is_beta_(is_beta),
        frontiers_(p.plan.shared_bytes > 0
                       ? cuda::dynamic_shared<double>()
                       : p.workspace.frontiers + (2 * n + (is_beta ? 1 : 0)) * 2 * p.plan.states) {}

  __device__ __forceinline__ void run() const {
    if (sequence_.frames == 0) return;
    if (p_.plan.shared_bytes > 0 && states() <= static_cast<int>(blockDim.x)) return run_one_state_each();
    for (int turn = 0; turn < sequence_.frames; ++turn) {
      for (int s = static_cast<int>(threadIdx.x); s < states(); s += static_cast<int>(blockDim.x)) {
        double arrived = s < 2 ? 0 : kLogOfZero;
        if (turn > 0) arrived = arrival(frontier(turn - 1) + s, s, may_skip(s));
        const double emitted = frontier(turn)[s] = arrived + *emission(turn, s);
        *result(turn, s) = is_beta_ ? arrived : emitted;
      }
      __syncthreads();
    }
  }

  __device__ double log_likelihood() const {
    if (sequence_.frames == 0) return sequence_.kind == Sequence::Kind::invalid ? NAN : 0.0;
    const double* last = frontier(sequence_.frames - 1) + states() - 1;
    return log_sum_exp<double>(last[0], states() > 1 ? last[-1] : kLogOfZero, kLogOfZero);
  }

 private:
  __device__ int states() const { return 2 * sequence_.length + 1; }
  __device__ int state(int s) const { return is_beta_ ? states() - 1 - s : s; }
  __device__ std::int64_t row(std::int64_t turn) const {
    return first_row_ + (is_beta_ ? sequence_.frames - 1 - turn : turn);
  }
  __device__ double* frontier(std::int64_t turn) const { return frontiers_ + (turn & 1) * p_.plan.states; }

  __device__ bool may_skip(int s) const {
    return s % 2 == 1 && s > 1 && labels_[state(s) / 2].value != labels_[state(s - 2) / 2].value;
  }

  __device__ const double* emission(int turn, int s) const {
    return p_.workspace.emissions + row(turn) * (p_.plan.labels + 1) + (s % 2 == 0 ? 0 : state(s) / 2 + 1);
  }

  __device__ double* result(int turn, int s) const {
    return (is_beta_ ? p_.workspace.beta : p_.workspace.alpha) + row(turn) * p_.plan.states + state(s);
  }

  // `before` is the state's place in the frame before.
  static __device__ __forceinline__ double arrival(const double* before, int s, bool skips) {
    return log_sum_exp<T>(before[0], s > 0 ? before[-1] : kLogOfZero, skips ? before[-2] : kLogOfZero);
  }

  // A frame is one chain of latencies, and shorter than a load. So the emissions come a batch of frames
  // ahead.
  __device__ __forceinline__ void run_one_state_each() const {
    constexpr int kBatch = 4;
    const bool exists = static_cast<int>(threadIdx.x) < states();
    const int s = exists ? static_cast<int>(threadIdx.x) : 0;
    const bool skips = may_skip(s);
    const int frames = sequence_.frames;
    const int sign = is_beta_ ? -1 : 1;
    const double* const emissions = emission(0, s);
    double* target = result(0, s);
    double* const places[] = {cuda::dynamic_shared<double>() + s,
                              cuda::dynamic_shared<double>() + p_.plan.states + s};
    double coming[kBatch];
    const auto load = [&](std::int64_t first) {
#pragma unroll
      for (int k = 0; k < kBatch; ++k)
        coming[k] = emissions[std::min<std::int64_t>(first + k, frames - 1) * (sign * (p_.plan.labels + 1))];
    };
    load(0);
    double arrived = s < 2 ? 0 : kLogOfZero;
#pragma unroll 1
    for (std::int64_t first = 0; first < frames; first += kBatch) {
      double batch[kBatch];
#pragma unroll
      for (int k = 0; k < kBatch; ++k) batch[k] = coming[k];
      load(first + kBatch);
      const auto left = static_cast<int>(frames - first);
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        if (k == left) return;
        const double emitted = arrived + batch[k];
        if (exists) *places[k % 2] = emitted, *target = is_beta_ ? arrived : emitted;
        target += sign * p_.plan.states;
        __syncthreads();
        arrived = arrival(places[k % 2], s, skips);
      }
    }
  }

  const Params& p_;
  const Label* labels_;
  Sequence sequence_;
  std::int64_t first_row_;
  bool is_beta_;
  double* frontiers_;
};

// The first `batch` blocks compute alpha and the costs, and any others beta.
template <class T>
__global__ void __launch_bounds__(kMostStateThreads) recursion_kernel(const __grid_constant__ Params p) {
  const std::int64_t n = blockIdx.x % p.problem.batch;
  const bool is_beta = blockIdx.x != n;
  const Recursion<T> recursion(p, n, is_beta);
  recursion.run();
  if (is_beta || threadIdx.x != 0) return;
  const double total = recursion.log_likelihood();
  p.workspace.log_likelihoods[n] = total;
  static_cast<T*>(p.operands.costs)[n] = static_cast<T>(0 - total);
}

}  // namespace dnnshim::ctc
