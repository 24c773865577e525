#pragma once

#include "ops/convolution/depthwise/kernels/call.cuh"
#include "ops/convolution/depthwise/kernels/strip.cuh"

// The walk of the filter gradient. The open rows hold dy, and the sums are the taps.
namespace dnnshim::convolution::depthwise {

template <class W>
class Gradient {
 public:
  using T = typename W::T;
  using Columns = typename W::Columns;
  static constexpr int kWidth = W::kWidth;
  static constexpr int kTaps = W::stencil().taps();

  // Adds one image.
  template <class Feed>
  __device__ __forceinline__ void add(const Walk& walk, Range steps, Feed& feed) {
    constexpr Stencil k = W::stencil();
    Row open[k.open_rows()] = {};
    int step = walk.first_step(k, steps, true);
    const auto take_step = [&](int oldest) {
      std::uint32_t words[k.columns()];
      feed.read_target(step + k.lead(), words);
      Columns::widen(words, open[(oldest + k.lead()) % k.open_rows()].values);
      // The steps before the band only fill the open rows.
      if (steps.holds(step)) add_step(walk.source.first_row + step * k.reads(), open, oldest, feed);
      ++step;
    };
#pragma unroll 1
    while (feed.advance(step < steps.end)) {
      take_step(0);
      if constexpr (kWidth == 2 && k.open_rows() == 3) {
        // Here instructions are scarcest, so the open rows take turns instead of moving up.
        if (!feed.advance(step < steps.end)) break;
        take_step(1);
        if (!feed.advance(step < steps.end)) break;
        take_step(2);
      } else {
#pragma unroll
        for (int o = 0; o < k.lead(); ++o) open[o] = open[o + 1];
      }
    }
  }

  // Puts the thread's sums in shared memory. The walk takes what is outside the tensors for zero, which makes
  // NaN of an infinity that the sum does not hold. So a sum that is NaN is taken again, term by term.
  __device__ __forceinline__ void hand_in(const Call& call, const Walk& walk, const Place& place, int channel,
                                          float* mine) const {
    float total = 0;
#pragma unroll
    for (int i = 0; i < kWidth * kTaps; ++i) {
      mine[i] = sums_[i];
      total += sums_[i];
    }
    if (total == total) return;
#pragma unroll 1
    for (int i = 0; i < kWidth * kTaps; ++i) {
      if (mine[i] != mine[i]) mine[i] = sum_term_by_term(call, walk, place, channel + i / kTaps, i % kTaps);
    }
  }

 private:
  struct Row {
    float values[W::stencil().columns()][kWidth];
  };

  template <class Feed>
  __device__ __forceinline__ void add_step(int row, const Row* open, int oldest, const Feed& feed) {
    constexpr Stencil k = W::stencil();
    float values[k.reads()][k.source_columns()][kWidth];
#pragma unroll
    for (int read = 0; read < k.reads(); ++read) {
      std::uint32_t words[k.source_columns()];
      feed.read_source(row + read, read, words);
      Columns::widen(words, values[read]);
    }
#pragma unroll
    for (int c = 0; c < k.columns(); ++c) {
#pragma unroll
      for (int t = 0; t < kTaps; ++t) {
        const int above = k.window - 1 - t / k.window;
        const Row& dy = open[(oldest + above / k.reads()) % k.open_rows()];
#pragma unroll
        for (int v = 0; v < kWidth; ++v) {
          const float x = values[k.reads() - 1 - above % k.reads()][k.source_column(c, t % k.window)][v];
          sums_[v * kTaps + t] = fmaf(dy.values[c][v], x, sums_[v * kTaps + t]);
        }
      }
    }
  }

  static __device__ __forceinline__ float sum_term_by_term(const Call& call, const Walk& walk,
                                                           const Place& place, int channel, int tap) {
    constexpr Stencil k = W::stencil();
    const int above = k.window - 1 - tap / k.window;
    float sum = 0;
#pragma unroll 1
    for (int image = place.image; image < walk.images; image += walk.image_groups) {
      const Columns x = W::source(plane_at<T>(call.source, walk.source, image, channel), walk, place.strip);
      const Columns dy = W::target(plane_at<T>(call.target, walk.target, image, channel), walk, place.strip);
      // Once NaN, always NaN.
#pragma unroll 1
      for (int i = 0; i < place.steps.size() * k.columns() && sum == sum; ++i) {
        const int step = place.steps.begin + i / k.columns();
        const int x_row = walk.source.first_row + (step + 1) * k.reads() - 1 - above % k.reads();
        const int dy_row = step + above / k.reads();
        const int c = i % k.columns();
        const int column = k.source_column(c, tap % k.window);
        if (x.has_row(x_row) && x.has_column(column) && dy.has_row(dy_row) && dy.has_column(c))
          sum = fmaf(static_cast<float>(*dy.at(dy_row, c)), static_cast<float>(*x.at(x_row, column)), sum);
      }
    }
    return sum;
  }

  float sums_[kWidth * kTaps] = {};
};

// Adds up the members' sums, which lie `pitch` apart in shared memory, and stores the first `count` of them.
__device__ __forceinline__ void store_block_sums(float* sums, int members, int pitch, int count,
                                                 float* output) {
  __syncthreads();
#pragma unroll 1
  for (; members > 8; members -= members / 2) {
    const float* upper = sums + (members - members / 2) * pitch;
#pragma unroll 1
    for (int i = threadIdx.x; i < members / 2 * pitch; i += blockDim.x) sums[i] += upper[i];
    __syncthreads();
  }
#pragma unroll 1
  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    float total = sums[i];
#pragma unroll
    for (int member = 1; member < 8; ++member) total += member < members ? sums[member * pitch + i] : 0;
    output[i] = total;
  }
}

}  // namespace dnnshim::convolution::depthwise
