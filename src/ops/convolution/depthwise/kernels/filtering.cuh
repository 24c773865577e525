#pragma once

#include "ops/convolution/depthwise/kernels/call.cuh"
#include "ops/convolution/depthwise/kernels/strip.cuh"

// The walk of the forward pass and of the data gradient.
namespace dnnshim::convolution::depthwise {

// The block copies its slab's taps to shared memory, since each thread's own loads would touch a cache line
// apiece. Says whether this thread met one that is not finite.
template <class W>
__device__ __forceinline__ bool stage_taps(const Call& call, int first_channel, int channels, float* taps) {
  constexpr Stencil k = W::stencil();
  const auto* filter = static_cast<const typename W::T*>(call.filter) + call.taps.first +
                       first_channel * call.taps.filter_stride;
  const auto filter_stride = static_cast<int>(call.taps.filter_stride);
  const auto row_stride = static_cast<int>(call.taps.strides[1]);
  const auto column_stride = static_cast<int>(call.taps.strides[2]);
  float zero = 0;
#pragma unroll 4
  for (unsigned i = threadIdx.x; i < channels * k.taps(); i += blockDim.x) {
    const int channel = i / k.taps();
    const int row = i % k.taps() / k.window;
    const int column = i % k.window;
    const auto tap =
        static_cast<float>(filter[channel * filter_stride + row * row_stride + column * column_stride]);
    taps[i] = tap;
    zero = fmaf(tap, 0, zero);
  }
  return zero != 0;
}

template <class W>
class Filtering {
 public:
  using T = typename W::T;
  using Columns = typename W::Columns;
  static constexpr int kWidth = W::kWidth;

  // `source` and `target` are the thread's planes, wherever the kernel keeps them.
  __device__ __forceinline__ Filtering(const Call& call, const Walk& walk, const Place& place, int channel,
                                       const T* source, const T* target)
      : call_(call),
        walk_(walk),
        steps_(place.steps),
        source_(W::source(source, walk, place.strip)),
        target_(W::target(target, walk, place.strip)),
        prior_(W::target(plane_at<T>(call.epilogue.prior, walk.target, place.image, channel), walk,
                         place.strip)) {
#pragma unroll
    for (int v = 0; v < kWidth; ++v) bias_[v] = call.epilogue.bias_of<T>(channel + v);
  }

  // Padding counts as zero, so the taps must be finite. Calls ahead(source, row) as it asks for each row.
  template <class Ahead>
  __device__ __forceinline__ void run(const float* shared_taps, Ahead ahead) const {
    constexpr Stencil k = W::stencil();
    float taps[kWidth * k.taps()];
#pragma unroll
    for (int i = 0; i < kWidth * k.taps(); ++i) taps[i] = shared_taps[i];

    // Rows above the image add nothing.
    const int first_inside = -walk_.source.first_row >> (k.reads() - 1);
    int step = std::min(steps_.begin, std::max(steps_.begin - k.lead(), first_inside));
    int row = walk_.source.first_row + step * k.reads();
    typename Columns::Word words[k.reads()][k.source_columns()];
#pragma unroll
    for (int read = 0; read < k.reads() * W::kAhead; ++read) source_.load(row + read, true, words[read]);

    float open[k.open_rows()][k.columns()][kWidth] = {};
#pragma unroll 1
    for (; step < steps_.end; ++step, row += k.reads()) {
      float values[k.reads()][k.source_columns()][kWidth];
#pragma unroll
      for (int read = 0; read < k.reads(); ++read) {
        if constexpr (W::kAhead == 0) source_.load(row + read, true, words[read]);
        Columns::widen(words[read], values[read]);
        if constexpr (W::kAhead != 0)
          source_.load(row + k.reads() + read, step + 1 < steps_.end, words[read]);
        ahead(source_, row + k.reads() + read);
      }
#pragma unroll
      for (int o = 0; o < k.open_rows(); ++o) {
#pragma unroll
        for (int c = 0; c < k.columns(); ++c) {
#pragma unroll
          for (int v = 0; v < kWidth; ++v) {
            // The rows move up as they are added to, which costs no instruction.
            float sum = o + k.writes() < k.open_rows() ? open[(o + k.writes()) % k.open_rows()][c][v] : 0;
#pragma unroll
            for (int t = 0; t < k.reads() * k.window; ++t) {
              const int tap_row = k.tap_row(o, t / k.window);
              const int column = k.source_column(c, t % k.window);
              if (tap_row < 0 || column < 0) continue;
              sum = fmaf(values[t / k.window][column][v],
                         taps[v * k.taps() + tap_row * k.window + t % k.window], sum);
            }
            open[o][c][v] = sum;
          }
        }
      }
      if (step < steps_.begin) continue;
      const int target_row = walk_.target.first_row + step * k.writes();
      if (!call_.plain) {
#pragma unroll
        for (int write = 0; write < k.writes(); ++write) finish_row(target_row + write, open[write]);
      }
#pragma unroll
      for (int write = 0; write < k.writes(); ++write) target_.store(target_row + write, open[write]);
    }
  }

  // Leaves out the terms in the padding, where a tap that is not finite would make NaN of a zero.
  __device__ __forceinline__ void run_term_by_term(const float* shared_taps) const {
    constexpr Stencil k = W::stencil();
#pragma unroll 1
    for (int i = 0; i < steps_.size() * k.writes() * k.columns() * kWidth; ++i) {
      const int v = i % kWidth;
      const int c = i / kWidth % k.columns();
      const int write = i / (kWidth * k.columns()) % k.writes();
      const int step = steps_.begin + i / (kWidth * k.columns() * k.writes());
      const int target_row = walk_.target.first_row + step * k.writes() + write;
      if (!target_.has_row(target_row) || !target_.has_column(c)) continue;
      float sum = 0;
#pragma unroll 1
      for (int t = 0; t < k.taps(); ++t) {
        const int above = k.window - 1 - write - t / k.window;
        const int row = walk_.source.first_row + (step + 1) * k.reads() - 1 - above / k.writes();
        const int column = k.source_column(c, t % k.window);
        if (above % k.writes() != 0 || column < 0 || !source_.has_row(row) || !source_.has_column(column))
          continue;
        sum = fmaf(static_cast<float>(source_.at(row, column)[v]), shared_taps[v * k.taps() + t], sum);
      }
      const float prior =
          call_.epilogue.prior == nullptr ? 0 : static_cast<float>(prior_.at(target_row, c)[v]);
      target_.at(target_row, c)[v] =
          static_cast<T>(call_.epilogue.combine(sum, prior, v == 0 ? bias_[0] : bias_[kWidth - 1]));
    }
  }

 private:
  template <int kColumns>
  __device__ __forceinline__ void finish_row(int row, float (&sums)[kColumns][kWidth]) const {
    float prior[kColumns][kWidth] = {};
    if (call_.epilogue.prior != nullptr) {
      typename Columns::Word words[kColumns];
      prior_.template load<false>(row, true, words);
      Columns::widen(words, prior);
    }
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
#pragma unroll
      for (int v = 0; v < kWidth; ++v) sums[c][v] = call_.epilogue.combine(sums[c][v], prior[c][v], bias_[v]);
    }
  }

  const Call& call_;
  const Walk& walk_;
  Range steps_;
  Columns source_;
  Columns target_;
  Columns prior_;
  float bias_[kWidth];
};

}  // namespace dnnshim::convolution::depthwise
