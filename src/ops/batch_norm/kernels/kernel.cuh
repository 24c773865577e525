#pragma once

#include "cuda/dispatch.cuh"
#include "ops/batch_norm/kernels/sweeps.cuh"
#include "ops/batch_norm/kernels/team.cuh"

namespace dnnshim::batch_norm {

// One thread's part in a call.
template <class T, Pass kPass, Walk kWalk, bool kPlain>
class Worker {
  using Real = cuda::RealFor<T>;
  static constexpr int kChannels = kWalk == Walk::columns ? cuda::kElementsPerVector<T> : 1;
  using F = Formula<T, kPass, kPlain, kChannels>;

 public:
  __device__ Worker(const KernelCall<Real>& call, const Plan& plan)
      : call_(call),
        plan_(plan),
        seat_(plan, blockIdx.x, threadIdx.x),
        formula_{call, cuda::CachePolicy(plan.spares_cache)},
        items_(plan, seat_) {}

  __device__ __forceinline__ void infer() {
    fetch_channel(seat_.team);
    items_.fetch(formula_);
    begin_group();
    items_.sweep_first(ResultStep<F>{formula_});
  }

  __device__ __forceinline__ void reduce_and_write() {
    Team<Real, kWalk, kChannels> team(plan_, seat_);
    fetch_channel(seat_.team);
    items_.fetch(formula_);
#pragma unroll 1
    for (std::int64_t group = seat_.team; group < plan_.groups;) {
      begin_group();
      reduce(team);
      group += plan_.teams;
      if (group >= plan_.groups) team.after_last_total();
      if (has_channel_ && seat_.rank == 0) channel_.write_results(call_);
      fetch_channel(group);
      items_.sweep_again(ResultStep<F>{formula_}, group);
    }
    team.finish();
  }

 private:
  __device__ bool measures() const {
    return kPass == Pass::training ||
           (kPass == Pass::backward && !kPlain && call_.operands.saved_mean == nullptr);
  }

  __device__ bool speaks_for_channel() const {
    return adder(plan_) == 0 && added_channel(plan_) < plan_.group_channels;
  }

  __device__ __forceinline__ void fetch_channel(std::int64_t group) {
    const std::int64_t channel = group * plan_.group_channels + added_channel(plan_);
    has_channel_ = speaks_for_channel() && channel < plan_.channels.count;
    channel_ = {};
    if (!has_channel_) return;
    Offsets start{};
    if constexpr (kWalk == Walk::strided) {
      plan_.channels.advance(start, channel);
    } else {
      start[kX] = channel * plan_.layout.channel_stride;
      start[kParameters] = channel * plan_.layout.parameter_stride;
    }
    channel_.fetch(call_, plan_, start[kX], start[kParameters], measures());
  }

  // Hands each channel's coefficients to the threads that hold its elements, and tells whether any thread
  // raised its flag. A group starts on page 0, since slow threads may still be reading the last one's page 1.
  __device__ __forceinline__ bool share_coefficients(int page, bool flag) {
    auto* shared = shared_at<Coefficients<Real>>(plan_.shared.coefficients) + page * plan_.group_channels;
    if (speaks_for_channel()) shared[added_channel(plan_)] = channel_.coefficients();
    flag = __syncthreads_or(flag) != 0;
#pragma unroll
    for (int k = 0; k < kChannels; ++k) {
      formula_.coefficients[k] = shared[channel_in_group(plan_, kWalk, seat_.lane, kChannels, k)];
      formula_.sums[k] = {};
    }
    return flag;
  }

  __device__ __forceinline__ void begin_group() {
    if (has_channel_) channel_.begin(call_, measures());
    share_coefficients(0, false);
  }

  // Usually one sweep. A bad guess at the mean takes another, as does a backward pass that must measure
  // first.
  __device__ __forceinline__ void reduce(Team<Real, kWalk, kChannels>& team) {
    bool measuring = measures();
    bool may_guess_again = true;
#pragma unroll 1
    while (true) {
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
      items_.fetch(formula_);
    }
  }

  const KernelCall<Real>& call_;
  const Plan& plan_;
  const Seat seat_;
  F formula_;
  Items<F, kWalk> items_;
  Channel<T, Real, kPass> channel_;
  bool has_channel_ = false;
};

template <class T, Pass kPass, Walk kWalk, bool kPlain>
__global__ void __launch_bounds__(most_threads(kWalk, kPlain))
    batch_norm(const __grid_constant__ KernelCall<cuda::RealFor<T>> call, const __grid_constant__ Plan plan) {
  Worker<T, kPass, kWalk, kPlain> worker(call, plan);
  if constexpr (kPass == Pass::inference) {
    worker.infer();
  } else {
    worker.reduce_and_write();
  }
}

template <class T, Pass kPass, Walk kWalk>
cuda::KernelEntry* find_kernel_for_walk(const Plan& plan) {
  if constexpr (kWalk != Walk::strided && !std::is_same_v<T, double>) {
    if (plan.plain) return cuda::entry<batch_norm<T, kPass, kWalk, true>>();
  }
  return cuda::entry<batch_norm<T, kPass, kWalk, false>>();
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
