#pragma once

#include "ops/convolution/depthwise/kernels/call.cuh"
#include "ops/convolution/depthwise/kernels/staged.cuh"
#include "ops/convolution/depthwise/kernels/strip.cuh"

// The walk of the forward pass and of the data gradient.
namespace dnnshim::convolution::depthwise {

// Taps go through shared memory, since each thread's own loads would touch a cache line apiece.
template <class W, class T>
__device__ __forceinline__ Staged<T> staged_taps(const Call& call, const Slab& slab, T* room) {
  constexpr int kTaps = W::stencil().taps();
  return {room, static_cast<const T*>(call.filter) + slab.first * kTaps, slab.channels * kTaps};
}

template <class W>
class Filtering {
 public:
  using T = typename W::T;
  using Columns = typename W::Columns;
  static constexpr int kWidth = W::kWidth;
  static constexpr int kTaps = W::stencil().taps();

  // `target` is the thread's plane, wherever the kernel keeps it.
  __device__ __forceinline__ Filtering(const Call& call, const Walk& walk, const Place& place, int channel,
                                       const T* target)
      : call_(call),
        walk_(walk),
        place_(place),
        channel_(channel),
        target_(W::target(target, walk, place.strip)),
        prior_(W::target(plane_at<T>(call.epilogue.prior, walk.target, place.image, channel), walk,
                         place.strip)) {
#pragma unroll
    for (int v = 0; v < kWidth; ++v) bias_[v] = call.epilogue.bias_of<T>(channel + v);
  }

  template <class Feed>
  __device__ __forceinline__ void run(const T* slab_taps, Feed& feed) const {
    const T* first_tap = slab_taps + place_.channel * kTaps + static_cast<int>(call_.taps.first);
    const auto tap = [&](int v, int t) {
      return static_cast<float>(first_tap[v * kTaps + t * static_cast<int>(call_.taps.strides[2])]);
    };
    float taps[kWidth][kTaps];
    float zero = 0;
#pragma unroll
    for (int i = 0; i < kWidth * kTaps; ++i) {
      taps[i / kTaps][i % kTaps] = tap(i / kTaps, i % kTaps);
      zero = fmaf(taps[i / kTaps][i % kTaps], 0, zero);
    }
    // The walk takes padding for zero, of which a tap that is not finite would make NaN.
    if (feed.any(zero != 0)) {
      sum_term_by_term(tap);
    } else {
      walk(taps, feed);
    }
  }

 private:
  template <class Feed>
  __device__ __forceinline__ void walk(const float (&taps)[kWidth][kTaps], Feed& feed) const {
    constexpr Stencil k = W::stencil();
    const Range steps = place_.steps;
    float open[k.open_rows()][k.columns()][kWidth] = {};
#pragma unroll 1
    for (int step = walk_.first_step(k, steps, false); feed.advance(step < steps.end); ++step) {
      add_step(walk_.source.first_row + step * k.reads(), taps, feed, open);
      if (!steps.holds(step)) continue;
      const int row = walk_.target.first_row + step * k.writes();
      if (!call_.plain) {
#pragma unroll
        for (int write = 0; write < k.writes(); ++write) finish_row(row + write, open[write]);
      }
#pragma unroll
      for (int write = 0; write < k.writes(); ++write) target_.store(row + write, open[write]);
    }
  }

  template <class Feed, class Rows>
  static __device__ __forceinline__ void add_step(int row, const float (&taps)[kWidth][kTaps],
                                                  const Feed& feed, Rows& open) {
    constexpr Stencil k = W::stencil();
    float values[k.reads()][k.source_columns()][kWidth];
#pragma unroll
    for (int read = 0; read < k.reads(); ++read) {
      std::uint32_t words[k.source_columns()];
      feed.read_source(row + read, read, words);
      Columns::widen(words, values[read]);
    }
#pragma unroll
    for (int o = 0; o < k.open_rows(); ++o) {
#pragma unroll
      for (int i = 0; i < k.columns() * kWidth; ++i) {
        const int c = i / kWidth;
        const int v = i % kWidth;
        // The rows move up as they are added to, which costs no instruction.
        float sum = o + k.writes() < k.open_rows() ? open[(o + k.writes()) % k.open_rows()][c][v] : 0;
#pragma unroll
        for (int t = 0; t < k.reads() * k.window; ++t) {
          const int tap_row = k.tap_row(o, t / k.window);
          const int column = k.source_column(c, t % k.window);
          if (tap_row >= 0 && column >= 0)
            sum = fmaf(values[t / k.window][column][v], taps[v][tap_row * k.window + t % k.window], sum);
        }
        open[o][c][v] = sum;
      }
    }
  }

  template <int kColumns>
  __device__ __forceinline__ void finish_row(int row, float (&sums)[kColumns][kWidth]) const {
    float prior[kColumns][kWidth] = {};
    if (call_.epilogue.prior != nullptr) {
      std::uint32_t words[kColumns];
      prior_.template load<false>(row, words);
      Columns::widen(words, prior);
    }
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
#pragma unroll
      for (int v = 0; v < kWidth; ++v) sums[c][v] = call_.epilogue.combine(sums[c][v], prior[c][v], bias_[v]);
    }
  }

  template <class Tap>
  __device__ __forceinline__ void sum_term_by_term(Tap tap) const {
    constexpr Stencil k = W::stencil();
    const Columns source =
        W::source(plane_at<T>(call_.source, walk_.source, place_.image, channel_), walk_, place_.strip);
#pragma unroll 1
    for (int i = 0; i < place_.steps.size() * k.writes() * k.columns() * kWidth; ++i) {
      const int v = i % kWidth;
      const int c = i / kWidth % k.columns();
      const int write = i / (kWidth * k.columns()) % k.writes();
      const int step = place_.steps.begin + i / (kWidth * k.columns() * k.writes());
      const int target_row = walk_.target.first_row + step * k.writes() + write;
      if (!target_.has_row(target_row) || !target_.has_column(c)) continue;
      float sum = 0;
#pragma unroll 1
      for (int t = 0; t < kTaps; ++t) {
        const int above = k.window - 1 - write - t / k.window;
        const int row = walk_.source.first_row + (step + 1) * k.reads() - 1 - above / k.writes();
        const int column = k.source_column(c, t % k.window);
        if (above % k.writes() == 0 && column >= 0 && source.has_row(row) && source.has_column(column))
          sum = fmaf(static_cast<float>(source.at(row, column)[v]), tap(v, t), sum);
      }
      const float prior =
          call_.epilogue.prior == nullptr ? 0 : static_cast<float>(prior_.at(target_row, c)[v]);
      target_.at(target_row, c)[v] =
          static_cast<T>(call_.epilogue.combine(sum, prior, v == 0 ? bias_[0] : bias_[kWidth - 1]));
    }
  }

  const Call& call_;
  const Walk& walk_;
  Place place_;
  int channel_;
  Columns target_;
  Columns prior_;
  float bias_[kWidth];
};

}  // namespace dnnshim::convolution::depthwise
