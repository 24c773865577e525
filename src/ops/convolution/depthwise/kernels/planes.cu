#include "ops/convolution/depthwise/kernels/choose.cuh"
#include "ops/convolution/depthwise/kernels/filtering.cuh"
#include "ops/convolution/depthwise/kernels/gradient.cuh"

// Walks over packed planes. What a block needs of a tensor is one run of memory, whatever the width of the
// image, so it moves between global and shared memory in whole vectors.
namespace dnnshim::convolution::depthwise {
namespace {

template <class T>
class Staged {
 public:
  // Some rows of a plane, or several whole planes.
  __device__ __forceinline__ Staged(T* room, const T* first_plane, const Planes& planes, int channels,
                                    Range rows)
      : global_(const_cast<T*>(first_plane) + rows.begin * planes.columns),
        skew_(reinterpret_cast<std::uintptr_t>(global_) / sizeof(T) % kVector),
        shared_(room + skew_),
        first_plane_(shared_ - rows.begin * planes.columns),
        plane_size_(planes.rows * planes.columns),
        count_((channels - 1) * plane_size_ + rows.size() * planes.columns) {}

  __device__ __forceinline__ const T* plane(int channel) const {
    return first_plane_ + channel * plane_size_;
  }

  __device__ __forceinline__ void fetch() const {
    for_each([&](int i) { cuda::copy_to_shared<kVector>(shared_ + i, global_ + i); },
             [&](int i) { cuda::copy_to_shared<1>(shared_ + i, global_ + i); });
  }

  __device__ __forceinline__ void write_back() const {
    for_each([&](int i) { cuda::store_whole(global_ + i, cuda::load<kVector>(shared_ + i)); },
             [&](int i) { global_[i] = shared_[i]; });
  }

 private:
  static constexpr int kVector = cuda::kElementsPerVector<T>;

  template <class Vector, class Element>
  __device__ __forceinline__ void for_each(Vector vector, Element element) const {
    const int head = std::min(count_, -skew_ & (kVector - 1));
    const int end = count_ - ((count_ - head) & (kVector - 1));
    const int thread = threadIdx.x;
#pragma unroll 1
    for (int i = head + thread * kVector; i < end; i += blockDim.x * kVector) vector(i);
    const int loose = thread < head ? thread : end + thread - head;
    if (loose < count_) element(loose);
  }

  T* global_;
  int skew_;
  T* shared_;
  T* first_plane_;
  int plane_size_;
  int count_;
};

template <class W>
__global__ void filter_planes(const __grid_constant__ Call call, const __grid_constant__ Walk walk,
                              const __grid_constant__ PlanesDeal deal) {
  using T = typename W::T;
  constexpr Stencil k = W::stencil();
  const auto [part, slab] = walk.slabs.split(blockIdx.x);
  const int first_channel = slab * walk.slab_channels;
  const int channels = std::min(walk.slab_channels, walk.channels - first_channel);
  const Place place = deal.place(walk, part, threadIdx.x);
  const Range steps = deal.chunk_steps(walk, part);

  T* room = cuda::dynamic_shared<T>();
  const Staged<T> source(room, plane_at<T>(call.source, walk.source, place.image, first_channel), walk.source,
                         channels, walk.source_rows(k, steps, false));
  const Staged<T> target(room + deal.source_room,
                         plane_at<T>(call.target, walk.target, place.image, first_channel), walk.target,
                         channels, walk.target_rows(k, steps, false));
  auto* taps = reinterpret_cast<float*>(room + deal.source_room + deal.target_room);
  source.fetch();
  const bool met_infinity = stage_taps<W>(call, first_channel, channels, taps);
  cuda::wait_for_copies();
  const bool careful = __syncthreads_or(met_infinity) != 0;

  if (place.channel < channels && place.steps.size() > 0) {
    const Filtering<W> filtering(call, walk, place, first_channel + place.channel,
                                 source.plane(place.channel), target.plane(place.channel));
    taps += place.channel * k.taps();
    if (careful) {
      filtering.run_term_by_term(taps);
    } else {
      filtering.run(taps, [](const auto&, int) {});
    }
  }
  __syncthreads();
  target.write_back();
}

template <class W>
__global__ void sum_planes(const __grid_constant__ Call call, const __grid_constant__ Walk walk,
                           const __grid_constant__ PlanesDeal deal) {
  using T = typename W::T;
  constexpr Stencil k = W::stencil();
  const auto [part, slab] = walk.slabs.split(blockIdx.x);
  const int first_channel = slab * walk.slab_channels;
  const int channels = std::min(walk.slab_channels, walk.channels - first_channel);
  const Place place = deal.place(walk, part, threadIdx.x);
  const Range steps = deal.chunk_steps(walk, part);

  T* room = cuda::dynamic_shared<T>();
  Gradient<W> gradient;
#pragma unroll 1
  for (int image = place.image; image < walk.images; image += walk.image_groups) {
    const Staged<T> x(room, plane_at<T>(call.source, walk.source, image, first_channel), walk.source,
                      channels, walk.source_rows(k, steps, true));
    const Staged<T> dy(room + deal.source_room, plane_at<T>(call.target, walk.target, image, first_channel),
                       walk.target, channels, walk.target_rows(k, steps, true));
    x.fetch();
    dy.fetch();
    cuda::wait_for_copies();
    __syncthreads();
    if (place.channel < channels && place.steps.size() > 0)
      gradient.add(walk, place, x.plane(place.channel), dy.plane(place.channel),
                   [](const auto&, int, bool) {});
    __syncthreads();
  }
  float* sums = cuda::dynamic_shared<float>();
  const int pitch = channels * k.taps();
  if (place.channel < channels) {
    gradient.hand_in(call, walk, place, first_channel + place.channel,
                     sums + place.member * pitch + place.channel * k.taps());
  }
  store_block_sums(sums, deal.members, pitch, pitch,
                   call.partial_sums + (part * walk.channels + first_channel) * k.taps());
}

}  // namespace

cuda::KernelEntry* find_planes_kernel(ElementType type, const Stencil& stencil, bool gradient) {
  return with_walker<true>(type, stencil, [&]<class W>(W) {
    if constexpr (W::stencil().pace != Pace::doubling) {
      if (gradient) return cuda::entry<sum_planes<W>>();
    }
    return cuda::entry<filter_planes<W>>();
  });
}

}  // namespace dnnshim::convolution::depthwise
