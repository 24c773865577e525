#include "ops/convolution/depthwise/kernels/choose.cuh"
#include "ops/convolution/depthwise/kernels/filtering.cuh"
#include "ops/convolution/depthwise/kernels/gradient.cuh"
#include "ops/convolution/depthwise/kernels/ring.cuh"

// Walks with channels innermost. Each warp has a ring to itself, and stores straight to global memory.
namespace dnnshim::convolution::depthwise {
namespace {

template <class W>
__global__ void __launch_bounds__(W::stencil().resident_threads(), 1)
    filter_channels(const __grid_constant__ Call call, const __grid_constant__ Walk walk,
                    const __grid_constant__ ChannelsDeal deal) {
  using T = typename W::T;
  using Feed = Ring<W, false>;
  const Slab slab = walk.slab(blockIdx.x);
  char* room = cuda::dynamic_shared<char>();
  const Staged<T> taps = staged_taps<W>(call, slab, reinterpret_cast<T*>(room + deal.rings_bytes));
  taps.fetch();
  const Place client = deal.place(walk, slab, Feed::client(deal), W::kWidth);
  Feed ring(call, walk, deal, room, client, client.image, slab.first + client.channel);

  const Place place = deal.place(walk, slab, threadIdx.x, W::kWidth);
  const int channel = slab.first + place.channel;
  const Filtering<W> filtering(call, walk, place, channel,
                               plane_at<T>(call.target, walk.target, place.image, channel));
  // The taps came in the first batch.
  Feed::wait();
  __syncthreads();
  filtering.run(taps.copy(), ring);
  Feed::drain();
}

template <class W>
__global__ void __launch_bounds__(W::stencil().resident_threads(), 1)
    sum_channels(const __grid_constant__ Call call, const __grid_constant__ Walk walk,
                 const __grid_constant__ ChannelsDeal deal) {
  using Feed = Ring<W, true>;
  constexpr int kTaps = W::stencil().taps();
  const Slab slab = walk.slab(blockIdx.x);
  const Place client = deal.place(walk, slab, Feed::client(deal), W::kWidth);
  const Place place = deal.place(walk, slab, threadIdx.x, W::kWidth);

  Gradient<W> gradient;
#pragma unroll 1
  for (int first = 0; first < walk.images; first += walk.image_groups) {
    Feed ring(call, walk, deal, cuda::dynamic_shared<char>(), client, first + client.image,
              slab.first + client.channel);
    gradient.add(walk, first + place.image < walk.images ? place.steps : Range{}, ring);
    Feed::drain();
  }
  __syncthreads();
  float* sums = cuda::dynamic_shared<float>();
  gradient.hand_in(call, walk, place, slab.first + place.channel, sums + threadIdx.x * (W::kWidth * kTaps));
  store_block_sums(sums, deal.members, walk.slab_channels * kTaps, slab.channels * kTaps,
                   call.partial_sums + (slab.part * walk.channels + slab.first) * kTaps);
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
