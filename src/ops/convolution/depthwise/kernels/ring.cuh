#pragma once

#include "cuda/cached.cuh"
#include "ops/convolution/depthwise/kernels/call.cuh"
#include "ops/convolution/depthwise/kernels/strip.cuh"

namespace dnnshim::convolution::depthwise {

// Copies kBytes, or zeros. A copy of less than a word cannot be asynchronous.
template <int kBytes>
__device__ __forceinline__ void copy_or_clear(bool wanted, char* shared, const void* global) {
#if __CUDA_ARCH__ >= 800
  const auto target = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  if constexpr (kBytes == 16) {
    asm volatile(
        "{ .reg .pred p; setp.eq.b32 p, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, p; }" ::"r"(target),
        "l"(global), "r"(int{wanted})
        : "memory");
  } else if constexpr (kBytes == 4) {
    asm volatile(
        "{ .reg .pred p; setp.eq.b32 p, %2, 0; cp.async.ca.shared.global [%0], [%1], 4, p; }" ::"r"(target),
        "l"(global), "r"(int{wanted})
        : "memory");
  } else
#endif
  {
    using Word = cuda::detail::Word<kBytes>;
    *reinterpret_cast<Word*>(shared) = wanted ? *static_cast<const Word*>(global) : Word{};
  }
}

// Feeds a warp's walks from global memory, where channels are innermost. The rows of the next few steps are
// on their way to the warp's own ring in shared memory, with zeros for the padding. Loading them into
// registers kept too few bytes in flight, and took four instructions a word.
//
// A stage has a slot for each column that a step reads, and a slot has a word for each lane. A lane copies
// for a group of lanes that fill a vector, or for itself where the tensors do not come in aligned vectors.
template <class W, bool kGradient>
class Ring {
 public:
  using T = typename W::T;
  using Columns = typename W::Columns;
  static constexpr int kWordBytes = W::kWidth * sizeof(T);
  static constexpr int kGroup = 16 / kWordBytes;  // lanes
  static constexpr int kGroups = 32 / kGroup;

  // The thread that this one copies for: the first of its group.
  static __device__ __forceinline__ int client(const ChannelsDeal& deal) {
    return deal.in_vectors ? threadIdx.x / 32 * 32 + threadIdx.x % kGroups * kGroup : threadIdx.x;
  }

  // The place and channel are the client's.
  __device__ __forceinline__ Ring(const Call& call, const Walk& walk, const ChannelsDeal& deal, char* room,
                                  const Place& place, int image, int channel)
      : deal_(deal),
        ring_(room + threadIdx.x / 32 * deal.stages * kStageBytes),
        column_(deal.in_vectors ? threadIdx.x % 32 / kGroups : 0),
        offset_(column_ * kSlotBytes + client(deal) % 32 * kWordBytes),
        source_(W::source(plane_at<T>(call.source, walk.source, image, channel), walk, place.strip)),
        target_(W::target(plane_at<T>(call.target, walk.target, image, channel), walk, place.strip)) {
    constexpr Stencil k = W::stencil();
    const bool works = place.steps.size() > 0 && image < walk.images;
    const int step = walk.first_step(k, place.steps, kGradient);
    source_row_ = walk.source.first_row + step * k.reads();
    target_row_ = step + k.lead();
    source_rows_ = works ? walk.source_rows(k, place.steps, kGradient) : Range{};
    target_rows_ = works ? walk.target_rows(k, place.steps, kGradient) : Range{};
#pragma unroll 1
    for (int stage = 0; stage < deal.stages - 1; ++stage) ask(stage * kStageBytes);
    stage_ = (deal.stages - 1) * kStageBytes;
  }

  // For this lane's copies of the next step.
  __device__ __forceinline__ void wait() const {
    cuda::wait_for_copy_batches<4>();
    if (deal_.stages <= 4) cuda::wait_for_copy_batches<2>();
    if (deal_.stages <= 3) cuda::wait_for_copy_batches<1>();
    if (deal_.stages <= 2) cuda::wait_for_copy_batches<0>();
  }

  // The whole warp goes on to the next step, unless none of it wants to.
  __device__ __forceinline__ bool advance(bool wanted) {
    if (!any(wanted)) return false;
    wait();
    __syncwarp();
    ask(stage_);
    stage_ = stage_ + kStageBytes == deal_.stages * kStageBytes ? 0 : stage_ + kStageBytes;
    return true;
  }

  static __device__ __forceinline__ bool any(bool value) { return __any_sync(0xffffffffU, value) != 0; }

  template <int kColumns>
  __device__ __forceinline__ void read_source(int /*row*/, int read, std::uint32_t (&words)[kColumns]) const {
    read_slots(read * kColumns, words);
  }

  template <int kColumns>
  __device__ __forceinline__ void read_target(int /*row*/, std::uint32_t (&words)[kColumns]) const {
    read_slots(W::stencil().slots(false), words);
  }

  // Before the room serves anything else.
  static __device__ __forceinline__ void drain() {
    cuda::wait_for_copies();
    __syncwarp();
  }

 private:
  static constexpr int kSlotBytes = 32 * kWordBytes;
  static constexpr int kStageBytes = W::stencil().slots(kGradient) * kSlotBytes;

  template <int kColumns>
  __device__ __forceinline__ void read_slots(int first, std::uint32_t (&words)[kColumns]) const {
    const auto* mine =
        reinterpret_cast<const cuda::detail::Word<kWordBytes>*>(ring_ + stage_) + threadIdx.x % 32;
#pragma unroll
    for (int column = 0; column < kColumns; ++column) words[column] = mine[(first + column) * 32];
  }

  __device__ __forceinline__ void ask(int stage) {
    constexpr Stencil k = W::stencil();
    char* slots = ring_ + stage + offset_;
#pragma unroll
    for (int read = 0; read < k.reads(); ++read, slots += k.source_columns() * kSlotBytes)
      copy_row<k.source_columns()>(source_, source_rows_, source_row_++, slots);
    if constexpr (kGradient) copy_row<k.columns()>(target_, target_rows_, target_row_++, slots);
    cuda::end_copy_batch();
  }

  template <int kColumns>
  __device__ __forceinline__ void copy_row(const Columns& strip, Range rows, int row, char* slots) const {
    const unsigned mask = rows.holds(row) ? strip.mask() >> column_ : 0;
    T* address = strip.at(row, column_);
    if (deal_.in_vectors) {
#pragma unroll
      for (int c = 0; c < kColumns; c += kGroup, address = strip.next(address, kGroup)) {
        if (c + kGroup <= kColumns || c + column_ < kColumns)
          copy_or_clear<16>((mask >> c & 1) != 0, slots + c * kSlotBytes, address);
      }
    } else {
#pragma unroll 1
      for (int c = 0; c < kColumns; ++c, address = strip.next(address))
        copy_or_clear<kWordBytes>((mask >> c & 1) != 0, slots + c * kSlotBytes, address);
    }
  }

  const ChannelsDeal& deal_;
  char* ring_;
  int column_;  // the first that this lane copies
  int offset_;  // of that in a stage
  Columns source_;
  Columns target_;
  int source_row_;  // the next to ask for
  int target_row_;
  Range source_rows_;
  Range target_rows_;
  int stage_;  // being read, as an offset
};

}  // namespace dnnshim::convolution::depthwise
