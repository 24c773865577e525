#include "ops/convolution/depthwise/kernels/choose.cuh"
#include "ops/convolution/depthwise/kernels/filtering.cuh"
#include "ops/convolution/depthwise/kernels/gradient.cuh"

// Walks over packed planes. What a block needs of a tensor is one run of memory, whatever the width of the
// image, so it moves between global and shared memory in whole vectors.
namespace dnnshim::convolution::depthwise {
namespace {

// Some rows of a plane, or several whole planes.
template <class T>
class StagedPlanes : public Staged<T> {
 public:
  __device__ __forceinline__ StagedPlanes(T* room, const void* tensor, const Planes& planes, int image,
                                          const Slab& slab, Range rows)
      : Staged<T>(room, plane_at<T>(tensor, planes, image, slab.first) + rows.begin * planes.columns,
                  ((slab.channels - 1) * planes.rows + rows.size()) * planes.columns),
        planes_(planes),
        first_row_(rows.begin) {}

  __device__ __forceinline__ const T* plane(int channel) const {
    return this->copy() + (channel * planes_.rows - first_row_) * planes_.columns;
  }

 private:
  const Planes& planes_;
  int first_row_;
};

// Feeds one thread's walk, with no regard to the others.
template <class W>
struct Feed {
  typename W::Columns source;
  typename W::Columns target;

  static __device__ __forceinline__ bool advance(bool wanted) { return wanted; }
  static __device__ __forceinline__ bool any(bool value) { return value; }

  template <int kColumns>
  __device__ __forceinline__ void read_source(int row, int /*read*/, std::uint32_t (&words)[kColumns]) const {
    source.load(row, words);
  }

  template <int kColumns>
  __device__ __forceinline__ void read_target(int row, std::uint32_t (&words)[kColumns]) const {
    target.load(row, words);
  }
};

template <class W, class T>
__device__ __forceinline__ Feed<W> feed_from(const StagedPlanes<T>& source, const StagedPlanes<T>& target,
                                             const Walk& walk, const Place& place) {
  return {W::source(source.plane(place.channel), walk, place.strip),
          W::target(target.plane(place.channel), walk, place.strip)};
}

template <class W>
__global__ void filter_planes(const __grid_constant__ Call call, const __grid_constant__ Walk walk,
                              const __grid_constant__ PlanesDeal deal) {
  using T = typename W::T;
  constexpr Stencil k = W::stencil();
  const Slab slab = walk.slab(blockIdx.x);
  const Place place = deal.place(walk, slab, threadIdx.x);
  const Range steps = deal.chunk_steps(walk, slab);

  T* room = cuda::dynamic_shared<T>();
  const StagedPlanes<T> source(room, call.source, walk.source, place.image, slab,
                               walk.source_rows(k, steps, false));
  const StagedPlanes<T> target(room + deal.source_room, call.target, walk.target, place.image, slab,
                               walk.target_rows(k, steps, false));
  const Staged<T> taps = staged_taps<W>(call, slab, room + deal.source_room + deal.target_room);
  source.fetch();
  taps.fetch();
  cuda::wait_for_copies();
  __syncthreads();
  if (place.channel < slab.channels && place.steps.size() > 0) {
    Feed<W> feed = feed_from<W>(source, target, walk, place);
    Filtering<W>(call, walk, place, slab.first + place.channel, target.plane(place.channel))
        .run(taps.copy(), feed);
  }
  __syncthreads();
  target.write_back();
}

template <class W>
__global__ void sum_planes(const __grid_constant__ Call call, const __grid_constant__ Walk walk,
                           const __grid_constant__ PlanesDeal deal) {
  using T = typename W::T;
  constexpr Stencil k = W::stencil();
  const Slab slab = walk.slab(blockIdx.x);
  const Place place = deal.place(walk, slab, threadIdx.x);
  const Range steps = deal.chunk_steps(walk, slab);

  T* room = cuda::dynamic_shared<T>();
  Gradient<W> gradient;
#pragma unroll 1
  for (int image = place.image; image < walk.images; image += walk.image_groups) {
    const StagedPlanes<T> x(room, call.source, walk.source, image, slab, walk.source_rows(k, steps, true));
    const StagedPlanes<T> dy(room + deal.source_room, call.target, walk.target, image, slab,
                             walk.target_rows(k, steps, true));
    x.fetch();
    dy.fetch();
    cuda::wait_for_copies();
    __syncthreads();
    if (place.channel < slab.channels && place.steps.size() > 0) {
      Feed<W> feed = feed_from<W>(x, dy, walk, place);
      gradient.add(walk, place.steps, feed);
    }
    __syncthreads();
  }
  float* sums = cuda::dynamic_shared<float>();
  const int pitch = slab.channels * k.taps();
  if (place.channel < slab.channels) {
    gradient.hand_in(call, walk, place, slab.first + place.channel,
                     sums + place.member * pitch + place.channel * k.taps());
  }
  store_block_sums(sums, deal.members, pitch, pitch,
                   call.partial_sums + (slab.part * walk.channels + slab.first) * k.taps());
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
