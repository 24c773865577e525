#include "cuda/cached.cuh"
#include "ops/convolution/depthwise/kernels/choose.cuh"
#include "ops/convolution/depthwise/kernels/filtering.cuh"
#include "ops/convolution/depthwise/kernels/gradient.cuh"

// Walks with channels innermost. A warp's accesses are contiguous as they are, so it reads global memory.
namespace dnnshim::convolution::depthwise {
namespace {

// Registers hold one step's loads, which is too little to keep memory busy. So each thread also asks L2 for
// one column of a later row: the threads that share a sector cover the strip between them.
template <class Columns>
__device__ __forceinline__ void prefetch_row(const Columns& strip, int row, int end, int column) {
  if (row < end && row >= 0 && strip.has_column(column)) cuda::prefetch(strip.at(row, column));
}

template <class W>
__global__ void filter_channels(const __grid_constant__ Call call, const __grid_constant__ Walk walk,
                                const __grid_constant__ ChannelsDeal deal) {
  using T = typename W::T;
  constexpr Stencil k = W::stencil();
  const auto [part, slab] = walk.slabs.split(blockIdx.x);
  const int first_channel = slab * walk.slab_channels;
  const int channels = std::min(walk.slab_channels, walk.channels - first_channel);
  float* taps = cuda::dynamic_shared<float>();
  const bool careful = __syncthreads_or(stage_taps<W>(call, first_channel, channels, taps)) != 0;

  const Place place = deal.place(walk, part, threadIdx.x, W::kWidth);
  if (place.channel >= channels || place.steps.size() == 0) return;
  const int channel = first_channel + place.channel;
  const Filtering<W> filtering(call, walk, place, channel,
                               plane_at<T>(call.source, walk.source, place.image, channel),
                               plane_at<T>(call.target, walk.target, place.image, channel));
  taps += place.channel * k.taps();
  if (careful) return filtering.run_term_by_term(taps);
  const int end = deal.prefetch_steps == 0 ? 0 : walk.source_rows(k, place.steps, false).end;
  const int column = (threadIdx.x % 8 + k.window / 2 / k.reads()) * k.reads();
  filtering.run(taps, [&](const auto& strip, int row) {
    prefetch_row(strip, row + deal.prefetch_steps * k.reads(), end, column);
  });
}

template <class W>
__global__ void sum_channels(const __grid_constant__ Call call, const __grid_constant__ Walk walk,
                             const __grid_constant__ ChannelsDeal deal) {
  using T = typename W::T;
  constexpr Stencil k = W::stencil();
  const auto [part, slab] = walk.slabs.split(blockIdx.x);
  const int first_channel = slab * walk.slab_channels;
  const int channels = std::min(walk.slab_channels, walk.channels - first_channel);
  const Place place = deal.place(walk, part, threadIdx.x, W::kWidth);
  const int channel = first_channel + place.channel;

  Gradient<W> gradient;
  if (place.channel < channels && place.steps.size() > 0) {
    const int x_end = deal.prefetch_steps == 0 ? 0 : walk.source_rows(k, place.steps, true).end;
    const int dy_end = deal.prefetch_steps == 0 ? 0 : walk.target_rows(k, place.steps, true).end;
    const int column = threadIdx.x % 8;
    const auto ahead = [&](const auto& strip, int row, bool is_x) {
      if (is_x) {
        prefetch_row(strip, row + deal.prefetch_steps * k.reads(), x_end,
                     (column + k.window / 2 / k.reads()) * k.reads());
      } else {
        prefetch_row(strip, row + deal.prefetch_steps, dy_end, column);
      }
    };
#pragma unroll 1
    for (int image = place.image; image < walk.images; image += walk.image_groups) {
      gradient.add(walk, place, plane_at<T>(call.source, walk.source, image, channel),
                   plane_at<T>(call.target, walk.target, image, channel), ahead);
    }
  }
  float* sums = cuda::dynamic_shared<float>();
  gradient.hand_in(call, walk, place, channel, sums + threadIdx.x * (W::kWidth * k.taps()));
  store_block_sums(sums, deal.members, walk.slab_channels * k.taps(), channels * k.taps(),
                   call.partial_sums + (part * walk.channels + first_channel) * k.taps());
}

}  // namespace

cuda::KernelEntry* find_channels_kernel(ElementType type, const Stencil& stencil, bool gradient) {
  return with_walker<false>(type, stencil, [&]<class W>(W) {
    if constexpr (W::stencil().pace != Pace::doubling) {
      if (gradient) return cuda::entry<sum_channels<W>>();
    }
    return cuda::entry<filter_channels<W>>();
  });
}

}  // namespace dnnshim::convolution::depthwise
