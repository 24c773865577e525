#pragma once

#include "core/for_each_constant.h"
#include "cuda/reduce.cuh"
#include "ops/convolution/depthwise/kernels/call.cuh"

// Any window and dilation, from global memory. A thread has a run of positions that lie one dilation apart,
// so most of what one of them reads serves the next too.
namespace dnnshim::convolution::depthwise {

template <class T, int kWidth, int kRound>
class RunKernels {
  static constexpr int kLength = Runs::kLength;
  static constexpr int kAlong = Runs::kAlong;
  static constexpr int kVector = Runs::kVector;
  static constexpr int kSpan = kLength + kRound - 1;

 public:
  __device__ __forceinline__ RunKernels(const Call& call, const Runs& runs, int slab)
      : call_(call),
        runs_(runs),
        along_(runs.axes[kAlong]),
        group_(runs.thread_groups.group(static_cast<int>(threadIdx.x))),
        rank_(runs.thread_groups.rank(static_cast<int>(threadIdx.x))),
        first_channel_(slab * runs.thread_groups.count() * kWidth),
        channel_(first_channel_ + group_ * kWidth) {}

  // Zeros are multiplied in place of the padding and of a round's missing taps. Where that may have made a
  // NaN, the sums are taken again without them.
  __device__ __forceinline__ void correlate(int chunk) const {
    stage_filters();
    const int item = chunk * runs_.thread_groups.size() + rank_;
    if (item >= runs_.items || channel_ >= runs_.channels) return;
    const Run run = run_at(item);
    float sums[kLength][kWidth];
    sum_taps<false>(sums, run);
    if (has_nan(sums)) sum_taps<true>(sums, run);
    std::int64_t offset = run.target;
#pragma unroll
    for (int p = 0; p < kLength; ++p, offset += along_.step * along_.target_stride) {
      if (!has_position(run, p)) break;
      if (!call_.plain) {
#pragma unroll
        for (int c = 0; c < kWidth; ++c)
          sums[p][c] = call_.epilogue.combine(sums[p][c], call_.epilogue.prior_at<T>(offset + c),
                                              call_.epilogue.bias_of<T>(channel_ + c));
      }
      T* const target = static_cast<T*>(call_.target) + offset;
      if (kWidth > 1 || !runs_.target_in_vectors) {
        cuda::store_whole(target, cuda::narrow<T, kWidth>(sums[p]));
      } else if (p % kVector == kVector - 1) {
        float vector[kVector];
#pragma unroll
        for (int i = 0; i < kVector; ++i) vector[i] = sums[p / kVector * kVector + i][0];
        cuda::store_whole(target - (kVector - 1), cuda::narrow<T, kVector>(vector));
      }
    }
  }

  __device__ __forceinline__ void sum_filter_gradient(int first_segment, int split) const {
    float sums[Runs::kSegments][kRound * kWidth];
    sum_runs<false>(sums, first_segment, split);
    if (has_nan(sums)) sum_runs<true>(sums, first_segment, split);
#pragma unroll
    for (int s = 0; s < Runs::kSegments; ++s) {
      if (first_segment + s >= runs_.segments) break;
      __syncthreads();
      cuda::reduce_groups(runs_.thread_groups, sums[s], cuda::Add{});
      if (rank_ != 0 || channel_ >= runs_.channels) continue;
      const Segment segment = segment_at(first_segment + s);
      float* output = call_.partial_sums + (split * runs_.channels + channel_) * runs_.taps;
#pragma unroll
      for (int a = 0; a < kMaxAxes; ++a) output += segment[a] * runs_.tap_steps[a];
#pragma unroll
      for (int k = 0; k < kRound * kWidth; ++k) {
        if (has_tap(segment, k / kWidth))
          output[k % kWidth * runs_.taps + k / kWidth * runs_.tap_steps[kAlong]] = sums[s][k];
      }
    }
  }

 private:
  // Its first tap on each axis.
  using Segment = std::array<int, kMaxAxes>;

  struct Run {
    std::array<int, kMaxAxes> first;  // position
    std::int64_t source;              // offset of the image and the channel
    std::int64_t target;              // offset of the first position
  };

  // What a run reads under a segment.
  struct Span {
    float values[kSpan][kWidth];
    int first;  // coordinate, along the run
  };

  template <int kRows, int kColumns>
  static __device__ __forceinline__ bool has_nan(const float (&values)[kRows][kColumns]) {
    float total = 0;
#pragma unroll
    for (int k = 0; k < kRows * kColumns; ++k) total += fabsf(values[k / kColumns][k % kColumns]);
    return total != total;
  }

  __device__ __forceinline__ Segment segment_at(int number) const {
    const auto [others, round] = runs_.rounds.divmod(number);
    const auto [outer, inner] = runs_.axes[0].window.divmod(others);
    return {inner, outer, round * kRound - runs_.lead};
  }

  __device__ __forceinline__ Run run_at(int item) const {
    const auto take = [&](const FastDivmod& size) {
      const auto [rest, digit] = size.divmod(item);
      item = rest;
      return digit;
    };
    Run run{};
    int number = runs_.are_inside ? take(runs_.count) : 0;
    run.first[0] = take(runs_.axes[0].target);
    if (!runs_.are_inside) number = take(runs_.count);
    run.first[1] = take(runs_.axes[1].target);
    const auto [earlier, phase] = runs_.dilation.divmod(number);
    run.first[kAlong] = earlier * kLength * along_.step + phase;
    run.source = item * runs_.source_strides[0] + channel_ * runs_.source_strides[1];
    run.target = item * runs_.target_strides[0] + channel_ * runs_.target_strides[1];
#pragma unroll
    for (int a = 0; a < kMaxAxes; ++a) run.target += run.first[a] * runs_.axes[a].target_stride;
    return run;
  }

  __device__ __forceinline__ bool has_position(const Run& run, int p) const {
    return run.first[kAlong] + p * along_.step < along_.target.value();
  }
  __device__ __forceinline__ bool has_tap(const Segment& segment, int t) const {
    return static_cast<unsigned>(segment[kAlong] + t) < static_cast<unsigned>(along_.window.value());
  }
  __device__ __forceinline__ bool has_value(const Span& span, int index) const {
    return static_cast<unsigned>(span.first + index * along_.step) < static_cast<unsigned>(along_.source);
  }

  // False if the segment lies in the padding of another axis.
  __device__ __forceinline__ bool load(Span& span, const Run& run, const Segment& segment) const {
    const T* source = static_cast<const T*>(call_.source) + run.source;
#pragma unroll
    for (int a = 0; a < kMaxAxes; ++a) {
      const DirectAxis& axis = runs_.axes[a];
      span.first = run.first[a] * axis.stride + axis.origin + segment[a] * axis.step;
      if (a != kAlong && static_cast<unsigned>(span.first) >= static_cast<unsigned>(axis.source))
        return false;
      source += span.first * axis.source_stride;
    }
    load_values(span.values, source, along_.source_stride, runs_.source_in_vectors,
                [&](int index) { return has_value(span, index); });
    return true;
  }

  template <int kCount, class Exists>
  __device__ __forceinline__ void load_values(float (&values)[kCount][kWidth], const T* first,
                                              std::int64_t stride, bool in_vectors, Exists exists) const {
    if (kWidth == 1 && in_vectors) {
      constexpr int kVectors = (kCount + kVector - 1) / kVector;
      cuda::Pack<T, kVector> vectors[kVectors];
#pragma unroll
      for (int v = 0; v < kVectors; ++v)
        vectors[v] =
            exists(v * kVector) ? cuda::load<kVector>(first + v * kVector) : cuda::filled<T, kVector>(0);
      float widened[kVectors][kVector];
#pragma unroll
      for (int v = 0; v < kVectors; ++v) cuda::widen(vectors[v], widened[v]);
#pragma unroll
      for (int i = 0; i < kCount; ++i) values[i][0] = widened[i / kVector][i % kVector];
      return;
    }
    cuda::Pack<T, kWidth> packs[kCount];
#pragma unroll
    for (int i = 0; i < kCount; ++i, first += along_.step * stride)
      packs[i] = exists(i) ? cuda::load<kWidth>(first) : cuda::filled<T, kWidth>(0);
#pragma unroll
    for (int i = 0; i < kCount; ++i) cuda::widen(packs[i], values[i]);
  }

  // The block's filters go to shared memory by segment, tap and channel. In global memory a warp's would be
  // far apart.
  __device__ __forceinline__ void stage_filters() const {
    const int channels = runs_.thread_groups.count() * kWidth;
    const int shift = __ffs(channels) - 1;
#pragma unroll 1
    for (int at = static_cast<int>(threadIdx.x); at < runs_.segments * kRound * channels;
         at += Runs::kThreads) {
      const int channel = first_channel_ + (at & (channels - 1));
      Segment tap = segment_at((at >> shift) / kRound);
      tap[kAlong] += (at >> shift) % kRound;
      const T* filter =
          static_cast<const T*>(call_.filter) + call_.taps.first + channel * call_.taps.filter_stride;
#pragma unroll
      for (int a = 0; a < kMaxAxes; ++a) filter += tap[a] * call_.taps.strides[runs_.tap_axes[a]];
      cuda::dynamic_shared<float>()[at] =
          channel < runs_.channels && has_tap(tap, 0) ? static_cast<float>(*filter) : 0;
    }
    __syncthreads();
  }

  template <bool kSkipsZeros>
  __device__ __forceinline__ void sum_taps(float (&sums)[kLength][kWidth], const Run& run) const {
#pragma unroll
    for (int k = 0; k < kLength * kWidth; ++k) sums[k / kWidth][k % kWidth] = 0;
#pragma unroll 1
    for (int s = 0; s < runs_.segments; ++s) {
      const Segment segment = segment_at(s);
      Span span;
      if (!load(span, run, segment)) continue;
#pragma unroll
      for (int t = 0; t < kRound; ++t) {
        const auto tap =
            cuda::load<kWidth>(cuda::dynamic_shared<float>() +
                               ((s * kRound + t) * runs_.thread_groups.count() + group_) * kWidth);
#pragma unroll
        for (int k = 0; k < kLength * kWidth; ++k) {
          float& sum = sums[k / kWidth][k % kWidth];
          if (!kSkipsZeros || (has_tap(segment, t) && has_value(span, k / kWidth + t)))
            sum = fmaf(span.values[k / kWidth + t][k % kWidth], tap.unit[k % kWidth], sum);
        }
      }
    }
  }

  template <bool kSkipsZeros>
  __device__ __forceinline__ void sum_runs(float (&sums)[Runs::kSegments][kRound * kWidth], int first_segment,
                                           int split) const {
#pragma unroll
    for (int k = 0; k < Runs::kSegments * kRound * kWidth; ++k)
      sums[k % Runs::kSegments][k / Runs::kSegments] = 0;
    const int size = runs_.thread_groups.size();
#pragma unroll 1
    for (int item = split * size + rank_; item < runs_.items && channel_ < runs_.channels;
         item += runs_.k_splits * size) {
      const Run run = run_at(item);
      float dy[kLength][kWidth];
      load_values(dy, static_cast<const T*>(call_.target) + run.target, along_.target_stride,
                  runs_.target_in_vectors, [&](int p) { return has_position(run, p); });
#pragma unroll
      for (int s = 0; s < Runs::kSegments; ++s) {
        Span span;
        if (first_segment + s >= runs_.segments || !load(span, run, segment_at(first_segment + s))) continue;
#pragma unroll
        for (int p = 0; p < kLength; ++p) {
#pragma unroll
          for (int k = 0; k < kRound * kWidth; ++k) {
            if (!kSkipsZeros || (has_position(run, p) && has_value(span, p + k / kWidth)))
              sums[s][k] = fmaf(span.values[p + k / kWidth][k % kWidth], dy[p][k % kWidth], sums[s][k]);
          }
        }
      }
    }
  }

  const Call& call_;
  const Runs& runs_;
  const DirectAxis& along_;
  int group_;
  int rank_;
  int first_channel_;  // of the block
  int channel_;
};

template <class T, int kWidth, int kRound>
__global__ void __launch_bounds__(Runs::kThreads, 2)
    fprop_runs(const __grid_constant__ Call call, const __grid_constant__ Runs runs) {
  const auto [chunk, slab] = runs.slabs.divmod(static_cast<int>(blockIdx.x));
  RunKernels<T, kWidth, kRound>(call, runs, slab).correlate(chunk);
}

template <class T, int kWidth, int kRound>
__global__ void __launch_bounds__(Runs::kThreads, 2)
    wgrad_runs(const __grid_constant__ Call call, const __grid_constant__ Runs runs) {
  const auto [rest, batch] = runs.segment_batches.divmod(static_cast<int>(blockIdx.x));
  const auto [split, slab] = runs.slabs.divmod(rest);
  RunKernels<T, kWidth, kRound>(call, runs, slab).sum_filter_gradient(batch * Runs::kSegments, split);
}

// Calls use<kernel>() with the one for a plan.
template <class T, class Use>
void with_runs_kernel(const Plan& plan, bool wgrad, Use use) {
  for_each_constant<Runs::kWidths>([&]<int kWidth>() {
    for_each_constant<Runs::kRounds>([&]<int kRound>() {
      if constexpr (Runs::is_compiled(kWidth, kRound)) {
        if (plan.width != kWidth || plan.runs.round != kRound) return;
        wgrad ? use.template operator()<wgrad_runs<T, kWidth, kRound>>()
              : use.template operator()<fprop_runs<T, kWidth, kRound>>();
      }
    });
  });
}

}  // namespace dnnshim::convolution::depthwise
