#pragma once

#include "cuda/cached.cuh"
#include "ops/convolution/depthwise/kernels/call.cuh"
#include "ops/convolution/depthwise/kernels/row_copier.cuh"
#include "ops/convolution/depthwise/kernels/strip.cuh"

namespace dnnshim::convolution::depthwise {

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

  // The thread that this one copies for: the first of its group.
  static __device__ __forceinline__ int client(const ChannelsDeal& deal) {
    return deal.in_vectors ? threadIdx.x / 32 * 32 + threadIdx.x % kGroups * kGroup : threadIdx.x;
  }

  // The place and channel are the client's.
  __device__ __forceinline__ Ring(const Call& call, const Walk& walk, const ChannelsDeal& deal, char* room,
                                  const Place& place, int image, int channel)
      : Ring(walk, deal, room + threadIdx.x / 32 * kStages * kStageBytes,
             W::source(plane_at<T>(call.source, walk.source, image, channel), walk, place.strip),
             W::target(plane_at<T>(call.target, walk.target, image, channel), walk, place.strip), place.steps,
             image < walk.images && place.steps.size() > 0,
             deal.in_vectors ? threadIdx.x % 32 / kGroups : 0) {}

  // For this lane's copies of the next step.
  static __device__ __forceinline__ void wait() { cuda::wait_for_copy_batches<kStages - 2>(); }

  // The whole warp goes on to the next step, unless none of it wants to.
  __device__ __forceinline__ bool advance(bool wanted) {
    if (!any(wanted)) return false;
    wait();
    __syncwarp();
    ask(stage_);
    stage_ = stage_ == (kStages - 1) * kStageBytes ? 0 : stage_ + kStageBytes;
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
  static constexpr int kWordBytes = W::kWidth * sizeof(T);
  using SourceCopier = RowCopier<W::stencil().source_columns(), kWordBytes>;
  using TargetCopier = RowCopier<W::stencil().columns(), kWordBytes>;
  static constexpr int kGroup = SourceCopier::kGroup;
  static constexpr int kGroups = 32 / kGroup;
  static constexpr int kSlotBytes = SourceCopier::kSlotBytes;
  static constexpr int kStageBytes = W::stencil().slots(kGradient) * kSlotBytes;
  static constexpr int kStages = ring_stages(kStageBytes / 32);

  __device__ __forceinline__ Ring(const Walk& walk, const ChannelsDeal& deal, char* ring,
                                  const Columns& source, const Columns& target, Range steps, bool works,
                                  int column)
      : in_vectors_(deal.in_vectors),
        read_(ring + threadIdx.x % 32 * kWordBytes),
        written_(ring + column * kSlotBytes + client(deal) % 32 * kWordBytes),
        source_(
            source, walk.source, works ? walk.source_rows(W::stencil(), steps, kGradient) : Range{},
            walk.source.first_row + walk.first_step(W::stencil(), steps, kGradient) * W::stencil().reads(),
            column),
        target_(target, walk.target, works ? walk.target_rows(W::stencil(), steps, kGradient) : Range{},
                walk.first_step(W::stencil(), steps, kGradient) + W::stencil().lead(), column) {
#pragma unroll 1
    for (int stage = 0; stage < kStages - 1; ++stage) ask(stage * kStageBytes);
  }

  template <int kColumns>
  __device__ __forceinline__ void read_slots(int first, std::uint32_t (&words)[kColumns]) const {
    const auto* mine = reinterpret_cast<const cuda::detail::Word<kWordBytes>*>(read_ + stage_);
#pragma unroll
    for (int column = 0; column < kColumns; ++column) words[column] = mine[(first + column) * 32];
  }

  __device__ __forceinline__ void ask(int stage) {
    if (in_vectors_) {
      copy_step<true>(written_ + stage);
    } else {
      copy_step<false>(written_ + stage);
    }
    cuda::end_copy_batch();
  }

  template <bool kInVectors>
  __device__ __forceinline__ void copy_step(char* slots) {
    constexpr Stencil k = W::stencil();
#pragma unroll
    for (int read = 0; read < k.reads(); ++read, slots += k.source_columns() * kSlotBytes)
      source_.template copy_next<T, kInVectors>(slots);
    if constexpr (kGradient) target_.template copy_next<T, kInVectors>(slots);
  }

  bool in_vectors_;
  const char* read_;  // this lane's places in the first stage
  char* written_;
  SourceCopier source_;
  TargetCopier target_;
  int stage_ = (kStages - 1) * kStageBytes;  // being read, as an offset
};

}  // namespace dnnshim::convolution::depthwise
