#pragma once

#include "ops/batch_norm/kernels/steps.cuh"
#include "ops/batch_norm/plan/seat.h"

// The two ways in which a thread brings its items to a step.
namespace dnnshim::batch_norm {

// Items whose loads from global memory are in flight together.
inline constexpr int kItemsAtOnce = 4;

// Straight from global memory, an element at a time.
template <class F, class Track, template <class> class Step>
__device__ __forceinline__ void sweep_elements(const Plan& plan, const Track& track, const Step<F>& step) {
  const F& formula = step.formula;
  using T = typename F::Element;
#pragma unroll 1
  for (int first = 0; first < track.count; first += kItemsAtOnce) {
    decltype(track.at(plan, 0)) at[kItemsAtOnce];
    Item<T, 1> items[kItemsAtOnce];
    Extras<T, 1> extras[kItemsAtOnce];
#pragma unroll
    for (int i = 0; i < kItemsAtOnce; ++i) {
      if (first + i >= track.count) break;
      at[i] = track.at(plan, first + i);
      items[i].x = cuda::load<1>(formula.address(kX, at[i]));
      if constexpr (F::kPass == Pass::backward) {
        items[i].gradient =
            cuda::load<1>(step.reads_rewritten_gradient() ? formula.address(kAddend, at[i])
                                                          : formula.address(kGradient, at[i]));
      }
      step.load_extras(extras[i], at[i]);
    }
#pragma unroll
    for (int i = 0; i < kItemsAtOnce; ++i) {
      if (first + i < track.count) step.take(items[i], extras[i], at[i]);
    }
  }
}

// Vectors pass through a ring of slots in shared memory that belong to this thread alone, so it needs no
// barrier. Item i uses slot i % slots. The first sweep leaves the last items in the ring, and the second goes
// back lap by lap, so that it next reads what L2 saw last. A part of the ring is refilled while the others
// are worked on.
template <class F, class Track>
class Ring {
  using T = typename F::Element;
  static constexpr int kVector = cuda::kElementsPerVector<T>;
  static constexpr int kInputs = F::kPass == Pass::backward ? 2 : 1;
  static constexpr int kParts = 4;

 public:
  __device__ Ring(const Plan& plan, const F& formula)
      : plan_(plan), formula_(formula), own_(cuda::dynamic_shared<T>() + threadIdx.x * kVector) {}

  __device__ __forceinline__ void fill(const Track& track) const {
#pragma unroll 1
    for (int part = 0; part < kParts; ++part) fetch_new(track, 0, part);
  }

  template <class Step>
  __device__ __forceinline__ void sweep_first(const Track& track, const Step& step) const {
#pragma unroll 1
    for (int lap = 0; lap < track.count; lap += plan_.slots) {
#pragma unroll 1
      for (int part = 0; part < kParts; ++part) {
        visit(track, lap, part, step);
        fetch_new(track, lap + plan_.slots, part);
      }
    }
  }

  // Leaves the ring filled for `next`.
  template <class Step>
  __device__ __forceinline__ void sweep_again(const Track& track, const Track& next, const Step& step) const {
    int lap = 0;
    while (lap + plan_.slots < track.count) lap += plan_.slots;
#pragma unroll 1
    for (; lap >= 0; lap -= plan_.slots) {
#pragma unroll 1
      for (int part = 0; part < kParts; ++part) {
        visit(track, lap, part, step);
        if (lap == 0) {
          fetch_new(next, 0, part);
        } else {
          fetch(track, lap - plan_.slots, part, track.count - plan_.slots, true,
                step.reads_rewritten_gradient());
        }
      }
    }
  }

 private:
  __device__ int first_slot(int part) const { return (part * plan_.slots + kParts - 1) / kParts; }
  __device__ T* slot(int number, int input) const {
    return own_ + (number * kInputs + input) * plan_.threads * kVector;
  }

  __device__ __forceinline__ void fetch_new(const Track& track, int lap, int part) const {
    const bool stays = lap + first_slot(part) + plan_.slots >= plan_.items.whole;
    fetch(track, lap, part, track.count, stays, false);
  }

  __device__ __forceinline__ void fetch(const Track& track, int lap, int part, int count, bool last_use,
                                        bool rewritten) const {
    const cuda::CachePolicy policy(plan_.spares_cache && last_use);
    const int end = min(first_slot(part + 1), count - lap);
#pragma unroll 1
    for (int number = first_slot(part); number < end; ++number) {
      const SameOffset at = track.at(plan_, lap + number);
      policy.copy_to_shared(slot(number, 0), formula_.address(kX, at));
      if constexpr (kInputs == 2) {
        policy.copy_to_shared(slot(number, 1),
                              rewritten ? formula_.address(kAddend, at) : formula_.address(kGradient, at));
      }
    }
    cuda::end_copy_batch();
  }

  template <class Step>
  __device__ __forceinline__ void visit(const Track& track, int lap, int part, const Step& step) const {
    constexpr int kAtOnce = Step::kHasExtras ? kItemsAtOnce / kInputs : 1;
    cuda::wait_for_copy_batches<kParts - 1>();
    const int end = min(first_slot(part + 1), track.count - lap);
#pragma unroll 1
    for (int first = first_slot(part); first < end; first += kAtOnce) {
      Extras<T, kVector> extras[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (first + i < end) step.load_extras(extras[i], track.at(plan_, lap + first + i));
      }
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        const int number = first + i;
        if (number >= end) break;
        Item<T, kVector> item;
        item.x = cuda::load<kVector>(slot(number, 0));
        if constexpr (kInputs == 2) item.gradient = cuda::load<kVector>(slot(number, 1));
        step.take(item, extras[i], track.at(plan_, lap + number));
        if (step.rewrites_gradient()) cuda::store(slot(number, 1), item.gradient);
      }
    }
  }

  const Plan& plan_;
  const F& formula_;
  T* own_;
};

// One thread's items in the current group, by the sweeps that its walk calls for.
template <class F, Walk kWalk>
class Items {
  static constexpr int kVector = cuda::kElementsPerVector<typename F::Element>;
  static constexpr bool kStaged = kWalk != Walk::strided;
  using Track = std::conditional_t<kWalk == Walk::planes, PlaneTrack<kVector>,
                                   std::conditional_t<kStaged, ColumnTrack<kVector>, StridedTrack>>;

 public:
  __device__ Items(const Plan& plan, const Seat& seat)
      : plan_(plan), seat_(seat), track_(plan, seat, seat.team) {}

  __device__ __forceinline__ void fetch(const F& formula) const {
    if constexpr (kStaged) Ring<F, Track>(plan_, formula).fill(track_);
  }

  template <class Step>
  __device__ __forceinline__ void sweep_first(const Step& step) const {
    sweep_unstaged(step);
    if constexpr (kStaged) Ring<F, Track>(plan_, step.formula).sweep_first(track_, step);
  }

  // Ends with the next group current and fetched.
  template <class Step>
  __device__ __forceinline__ void sweep_again(const Step& step, std::int64_t next_group) {
    const Track next(plan_, seat_, next_group);
    if constexpr (kStaged) Ring<F, Track>(plan_, step.formula).sweep_again(track_, next, step);
    sweep_unstaged(step);
    track_ = next;
  }

 private:
  template <class Step>
  __device__ __forceinline__ void sweep_unstaged(const Step& step) const {
    if constexpr (kWalk == Walk::planes) {
      sweep_elements(plan_, EdgeTrack<kVector>(plan_, seat_, track_), step);
    } else if constexpr (kWalk == Walk::strided) {
      sweep_elements(plan_, track_, step);
    }
  }

  const Plan& plan_;
  const Seat seat_;
  Track track_;
};

}  // namespace dnnshim::batch_norm
