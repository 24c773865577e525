#pragma once

#include "cuda/dispatch.cuh"
#include "ops/batch_norm/kernels/sweeps.cuh"
#include "ops/batch_norm/kernels/team.cuh"

namespace dnnshim::batch_norm {

// One thread's part in a call.
template <class T, Pass kPass, Walk kWalk, Tier kTier>
class Worker {
  using Real = cuda::RealFor<T>;
  static constexpr int kChannels = kWalk == Walk::columns ? cuda::kElementsPerVector<T> : 1;
  using F = Formula<T, kPass, kTier, kChannels>;
  using Blocks = Team<Real, kWalk, kChannels, F::kStreams>;

 public:
  __device__ Worker(const KernelCall<Real>& call, const Plan& plan)
      : call_(call),
        plan_(plan),
        seat_(plan, kWalk, blockIdx.x, threadIdx.x),
        adder_(plan),
        formula_{call, cuda::CachePolicy(plan.spares_cache)},
        items_(plan, seat_) {}

  __device__ __forceinline__ void infer() {
    fetch_channel(seat_.team);
    items_.fetch(formula_);
    begin_group();
    items_.sweep_first(ResultStep<F>{formula_});
  }

  __device__ __forceinline__ void reduce_and_write() {
    Blocks team(plan_, seat_);
    std::int64_t group = seat_.team;
    fetch_channel(group);
    items_.fetch(formula_);
    team.open();
#pragma unroll 1
    do {
      begin_group();
      reduce(team);
      group += plan_.teams;
      if (group >= plan_.groups) team.after_last_total();
      if (has_channel_ && writes()) channel_.write_results(call_);
      if (F::kStreams && group < plan_.groups) fetch_channel(group);
      items_.sweep_again(ResultStep<F>{formula_}, group);
    } while (F::kStreams && group < plan_.groups);
  }

 private:
  __device__ bool measures() const {
    return kPass == Pass::training ||
           (kPass == Pass::backward && !F::kPlain && call_.operands.saved_mean == nullptr);
  }

  __device__ bool writes() const { return seat_.rank == 0 && adder_.is_first(); }

  // Ahead of the items, behind which these few loads would wait.
  __device__ __forceinline__ void fetch_channel(std::int64_t group) {
    const std::int64_t channel = group * adder_.channels + adder_.channel;
    has_channel_ = adder_.kEveryWarp || (adder_.is_first() && channel < plan_.channels.count);
    channel_ = {};
    if (has_channel_) {
      Offsets start{};
      if constexpr (kWalk == Walk::strided) {
        plan_.channels.advance(start, channel);
      } else {
        start[kX] = channel * plan_.channel_stride;
        start[kParameters] = channel;
      }
      channel_.fetch(call_, plan_, start[kX], start[kParameters], measures(), writes());
    }
  }

  __device__ __forceinline__ void begin_group() {
    if (has_channel_) channel_.begin(call_, measures());
    share_coefficients(0, false);
  }

  // Hands each channel's coefficients to the threads that hold its elements, and tells whether any thread
  // raised its flag. A group starts on page 0, since slow threads may still be reading the last one's page 1.
  __device__ __forceinline__ bool share_coefficients(int page, bool flag) {
    if constexpr (Adder<kWalk>::kEveryWarp) {
      formula_.coefficients[0] = channel_.coefficients();
    } else {
      auto* shared = shared_at<Coefficients<Real>>(plan_.shared.coefficients) + page * adder_.channels;
      if (adder_.is_first()) shared[adder_.channel] = channel_.coefficients();
      flag = __syncthreads_or(flag) != 0;
#pragma unroll
      for (int k = 0; k < kChannels; ++k) {
        formula_.coefficients[k] = shared[channel_in_group(plan_, kWalk, seat_.lane, kChannels, k)];
      }
    }
    return flag;
  }

  // Usually one sweep. A bad guess at the mean takes another, as does a backward pass that must measure
  // first.
  __device__ __forceinline__ void reduce(Blocks& team) {
    bool measuring = measures();
    bool may_guess_again = true;
#pragma unroll 1
    while (true) {
#pragma unroll
      for (Sums<Real>& sum : formula_.sums) sum = {};
      if (measuring) {
        items_.sweep_first(MomentStep<F>{formula_});
      } else if constexpr (kPass == Pass::backward) {
        items_.sweep_first(GradientStep<F>{formula_});
      }
      const Sums<Real> total = team.total(formula_.sums);
      bool guessed_badly = false;
      if (has_channel_ && measuring) guessed_badly = !channel_.take_moments(call_, total) && may_guess_again;
      if (has_channel_ && !measuring) channel_.take_gradients(call_, total);
      guessed_badly = share_coefficients(1, guessed_badly);
      if (!measuring || (kPass == Pass::training && !guessed_badly)) return;
      measuring = kPass == Pass::training || guessed_badly;
      may_guess_again = false;
      if (F::kStreams && plan_.streams()) items_.fetch(formula_);
    }
  }

  const KernelCall<Real>& call_;
  const Plan& plan_;
  const Seat seat_;
  const Adder<kWalk> adder_;
  F formula_;
  Items<F, kWalk> items_;
  Channel<T, Real, kPass> channel_;
  bool has_channel_ = false;
};

template <class T, Pass kPass, Walk kWalk, Tier kTier>
__global__ void __launch_bounds__(most_threads(kWalk, kTier))
    batch_norm(const __grid_constant__ KernelCall<cuda::RealFor<T>> call, const __grid_constant__ Plan plan) {
  Worker<T, kPass, kWalk, kTier> worker(call, plan);
  if constexpr (kPass == Pass::inference) {
    worker.infer();
  } else {
    worker.reduce_and_write();
  }
}

template <class T, Pass kPass, Walk kWalk>
cuda::KernelEntry* find_kernel_for_walk(const Plan& plan) {
  if constexpr (kWalk != Walk::strided && !std::is_same_v<T, double>) {
    if (plan.tier == Tier::resident) return cuda::entry<batch_norm<T, kPass, kWalk, Tier::resident>>();
    if constexpr (kPass != Pass::inference) {
      if (plan.tier == Tier::streaming) return cuda::entry<batch_norm<T, kPass, kWalk, Tier::streaming>>();
    }
  }
  return cuda::entry<batch_norm<T, kPass, kWalk, Tier::general>>();
}

template <class T, Pass kPass>
cuda::KernelEntry* find_kernel_for_pass(const Plan& plan) {
  switch (plan.walk) {
    case Walk::planes: return find_kernel_for_walk<T, kPass, Walk::planes>(plan);
    case Walk::columns: return find_kernel_for_walk<T, kPass, Walk::columns>(plan);
    case Walk::strided: return find_kernel_for_walk<T, kPass, Walk::strided>(plan);
  }
  return nullptr;
}

template <class T>
cuda::KernelEntry* find_kernel_of_type(Pass pass, const Plan& plan) {
  switch (pass) {
    case Pass::inference: return find_kernel_for_pass<T, Pass::inference>(plan);
    case Pass::training: return find_kernel_for_pass<T, Pass::training>(plan);
    case Pass::backward: return find_kernel_for_pass<T, Pass::backward>(plan);
  }
  return nullptr;
}

}  // namespace dnnshim::batch_norm
