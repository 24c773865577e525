#pragma once

#include "cuda/dependent_launch.cuh"
#include "cuda/exponential.cuh"
#include "cuda/reciprocal.cuh"
#include "cuda/reduce.cuh"
#include "ops/softmax/kernels/tensors.cuh"

// The forward arithmetic, over values in registers or in a Stage. Value i belongs to column i % kColumns.
//
// All three algorithms shift by the row's maximum. FAST differs only in that its shift never rises above
// 0, which keeps its overflows, and that a row whose every exp would underflow is NaN.
namespace dnnshim::softmax {

template <class Real>
__device__ __forceinline__ Real finite_shift(Real shift) {
  return shift == -cuda::kInfinity<Real> ? 0 : shift;
}

// Turns exp(x - shift), or for LOG x itself, into the result.
template <class T>
class Normaliser {
  using Real = RealFor<T>;

 public:
  Normaliser() = default;

  __device__ Normaliser(const KernelCall<Real>& call, Real shift, Real sum) : shift_(finite_shift(shift)) {
    // Only a row of all -inf sums to 0. Its result is 0, or -inf for LOG.
    if (sum == 0) sum = 1;
    if (call.log) {
      factor_ = logarithm(sum);
      if constexpr (std::is_same_v<T, __half>) factor_ -= cuda::ShiftedExp<T>::log_of_scale(shift_);
    } else {
      factor_ = shift < call.lowest_shift ? NAN : reciprocal(sum * kHeadroom);
      if constexpr (kRoundsCoarsely) factor_ *= kHeadroom;
    }
  }

  __device__ Real of_exp(Real exp) const {
    return kRoundsCoarsely ? exp * factor_ : exp * factor_ * kHeadroom;
  }
  __device__ Real of_input(Real x) const { return (x - shift_) - factor_; }

 private:
  // FAST's sum may be so large that its reciprocal would be subnormal.
  static constexpr Real kHeadroom = 0.25;
  static constexpr bool kRoundsCoarsely = sizeof(T) == 2;

  static __device__ Real logarithm(Real x) {
    if constexpr (kRoundsCoarsely) {
      return __logf(x);
    } else {
      return log(x);
    }
  }

  static __device__ Real reciprocal(Real x) {
    if constexpr (std::is_same_v<Real, double>) {
      return 1 / x;
    } else {
      const float estimate = cuda::reciprocal_without_subnormals(x);
      if (kRoundsCoarsely || estimate == 0) return estimate;
      return fmaf(estimate, fmaf(-x, estimate, 1), estimate);
    }
  }

  Real shift_;
  Real factor_;  // the reciprocal, or for LOG the logarithm
};

// The maximum and the sum of exponentials in one reading, for values that cannot be kept on chip.
template <class T>
class RunningSum {
  using Real = RealFor<T>;

 public:
  template <int kCount, class Value>
  __device__ void add(const KernelCall<Real>& call, Value value) {
    maximum_ = fmax(maximum_, cuda::reduce_tree<kCount>(cuda::Max{}, value));
    // Each rescaling rounds, so the shift follows the maximum only in large steps.
    if (maximum_ > shift_ + 8 && shift_ < call.highest_shift) {
      const Real shift = fmin(maximum_, call.highest_shift);
      sum_ *= Exp(shift)(shift_);
      shift_ = shift;
    }
    const Exp exp(finite_shift(shift_));
    sum_ += cuda::reduce_tree<kCount>(cuda::Add{}, [&](int i) { return exp(value(i)); });
  }

  __device__ Real maximum() const { return maximum_; }
  template <class AnyExp>
  __device__ Real sum_under(const AnyExp& exp) const {
    return static_cast<Real>(sum_ * exp(shift_));
  }

 private:
  using Exp = cuda::UnscaledExp<T>;

  Real maximum_ = -cuda::kInfinity<Real>;
  Real shift_ = -cuda::kInfinity<Real>;
  double sum_ = 0;
};

template <class T>
struct Forward {
  using Element = T;
  using Real = RealFor<T>;
  using Exp = cuda::ShiftedExp<T>;

  static constexpr int kInputs = 1;
  static constexpr Real kPadding = -cuda::kInfinity<Real>;

  // Leaves the results in values[0].
  template <int kColumns, int kCount, class Scope>
  static __device__ __forceinline__ void in_registers(const KernelCall<Real>& call, Real (&values)[1][kCount],
                                                      Scope scope) {
    constexpr int kDepth = kCount / kColumns;
    Real(&x)[kCount] = values[0];
    Real shift[kColumns];
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
      shift[c] = cuda::reduce_tree<kDepth>(cuda::Max{}, [&](int i) { return x[i * kColumns + c]; });
    }
    Exp exp[kColumns];
    agree_on_shift(call, scope, shift, exp);

    Real sum[kColumns];
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
      sum[c] = cuda::reduce_tree<kDepth>(cuda::Add{}, [&](int i) {
        Real& value = x[i * kColumns + c];
        const Real term = exp[c](value);
        if (!call.log) value = term;
        return term;
      });
    }
    Normaliser<T> normaliser[kColumns];
    agree_on_sum(call, scope, shift, sum, normaliser);

    if (call.log) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) x[i] = normaliser[i % kColumns].of_input(x[i]);
    } else {
#pragma unroll
      for (int i = 0; i < kCount; ++i) x[i] = normaliser[i % kColumns].of_exp(x[i]);
    }
  }

  template <int kColumns, class Stage, class Scope>
  static __device__ __forceinline__ void staged(const KernelCall<Real>& call, Stage& stage, Scope& scope) {
    constexpr int kVector = Stage::kVector;
    constexpr int kDepth = kVector / kColumns;
    // A 16-bit slot cannot keep an exponential without rounding twice, so those are computed again.
    constexpr bool kKeepsExp = sizeof(T) == sizeof(Real);

    RunningSum<T> streamed[kColumns];
    stage.for_streamed([&]<int kCount>(const Real(&x)[1][kCount]) {
#pragma unroll
      for (int c = 0; c < kColumns; ++c) {
        streamed[c].template add<kCount / kColumns>(call, [&](int i) { return x[0][i * kColumns + c]; });
      }
    });

    auto highest = cuda::filled<T, kVector>(kPadding);
    stage.wait();
    stage.for_held([&](int slot) { highest = cuda::larger(highest, stage.held(0, slot)); });
    Real x[kVector];
    cuda::widen(highest, x);
    Real shift[kColumns];
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
      shift[c] = cuda::reduce_tree<kDepth>(cuda::Max{}, [&](int i) { return x[i * kColumns + c]; });
      if (Stage::kStreams) shift[c] = fmax(shift[c], streamed[c].maximum());
    }
    Exp exp[kColumns];
    agree_on_shift(call, scope, shift, exp);

    RunningTotal<T> total[kColumns] = {};
    stage.for_held([&](int slot) {
      cuda::widen(stage.held(0, slot), x);
#pragma unroll
      for (int k = 0; k < kVector; ++k) x[k] = exp[k % kColumns](x[k]);
#pragma unroll
      for (int c = 0; c < kColumns; ++c) {
        total[c] += cuda::reduce_tree<kDepth>(cuda::Add{}, [&](int i) { return x[i * kColumns + c]; });
      }
      if (kKeepsExp && !call.log) stage.replace(slot, cuda::narrow<T, kVector>(x));
    });
    Real sum[kColumns];
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
      if (Stage::kStreams) total[c] += streamed[c].sum_under(exp[c]);
      sum[c] = static_cast<Real>(total[c]);
    }
    Normaliser<T> normaliser[kColumns];
    agree_on_sum(call, scope, shift, sum, normaliser);

    emit<kKeepsExp>(call, stage, exp, normaliser);
  }

  template <class Stage, class Scope>
  static __device__ __forceinline__ Partial<Real> partial_of(const KernelCall<Real>& call, Stage& stage,
                                                             Scope& block) {
    RunningSum<T> running;
    stage.for_all([&]<int kCount>(const Real(&x)[1][kCount]) {
      running.template add<kCount>(call, [&](int i) { return x[0][i]; });
    });
    cuda::start_dependent_kernel();
    Real shift[1] = {fmin(running.maximum(), call.highest_shift)};
    block.maximum(shift);
    Real sum[1] = {running.sum_under(cuda::UnscaledExp<T>(finite_shift(shift[0])))};
    block.sum(sum);
    return {shift[0], sum[0]};
  }

  template <class Stage, class Scope>
  static __device__ __forceinline__ void finish_split(const KernelCall<Real>& call, Stage& stage,
                                                      Scope& block, const Partial<Real>* partials,
                                                      int count) {
    Real shift[1] = {kPadding};
    for (int i = threadIdx.x; i < count; i += blockDim.x) shift[0] = fmax(shift[0], partials[i].shift);
    Exp exp[1];
    agree_on_shift(call, block, shift, exp);
    Real sum[1] = {0};
    for (int i = threadIdx.x; i < count; i += blockDim.x)
      sum[0] += partials[i].sum * exp[0](partials[i].shift);
    Normaliser<T> normaliser[1];
    agree_on_sum(call, block, shift, sum, normaliser);
    stage.wait();
    emit<false>(call, stage, exp, normaliser);
  }

 private:
  // With kHoldsExp, the stage's slots hold exponentials unless the algorithm is LOG.
  template <bool kHoldsExp, int kColumns, class Stage>
  static __device__ __forceinline__ void emit(const KernelCall<Real>& call, Stage& stage,
                                              const Exp (&exp)[kColumns],
                                              const Normaliser<T> (&normaliser)[kColumns]) {
    stage.emit([&]<int kCount>(Real(&values)[1][kCount], bool held) {
      Real(&y)[kCount] = values[0];
      if (call.log) {
#pragma unroll
        for (int k = 0; k < kCount; ++k) y[k] = normaliser[k % kColumns].of_input(y[k]);
      } else {
#pragma unroll
        for (int k = 0; k < kCount; ++k) {
          y[k] = normaliser[k % kColumns].of_exp(kHoldsExp && held ? y[k] : exp[k % kColumns](y[k]));
        }
      }
    });
  }

  template <int kColumns, class Scope>
  static __device__ __forceinline__ void agree_on_shift(const KernelCall<Real>& call, Scope& scope,
                                                        Real (&shift)[kColumns], Exp (&exp)[kColumns]) {
    scope.maximum(shift);
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
      shift[c] = fmin(shift[c], call.highest_shift);
      exp[c] = Exp(finite_shift(shift[c]));
    }
  }

  template <int kColumns, class Scope>
  static __device__ __forceinline__ void agree_on_sum(const KernelCall<Real>& call, Scope& scope,
                                                      const Real (&shift)[kColumns], Real (&sum)[kColumns],
                                                      Normaliser<T> (&normaliser)[kColumns]) {
    scope.sum(sum);
#pragma unroll
    for (int c = 0; c < kColumns; ++c) normaliser[c] = Normaliser<T>(call, shift[c], sum[c]);
  }
};

}  // namespace dnnshim::softmax
