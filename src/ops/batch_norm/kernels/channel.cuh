#pragma once

#include "ops/batch_norm/kernels/call.h"
#include "ops/batch_norm/plan/limits.h"

// The arithmetic that is done once for a channel.
namespace dnnshim::batch_norm {

// Sums of the distances from a guess at the mean and of their squares, or of dy and of dy * (x - mean).
template <class Real>
struct alignas(2 * sizeof(Real)) Sums {
  Real plain = 0;
  Real weighted = 0;

  __device__ __forceinline__ Sums operator+(const Sums& other) const {
    return {plain + other.plain, weighted + other.weighted};
  }

  __device__ __forceinline__ void add(Real term, Real weight) {
    plain += term;
    weighted = fma(term, weight, weighted);
  }
};

// y = gain * (x - mean) + bias, and dx = gain * (dy - mean_gradient - slope * (x - mean)).
template <class Real>
struct Coefficients {
  Real mean = 0;
  Real gain = 0;
  Real bias = 0;
  Real mean_gradient = 0;
  Real slope = 0;
};
static_assert(sizeof(Coefficients<float>) == kCoefficients * sizeof(float));

// Good to a unit in the last place, in a third of the instructions of a division and a root.
template <class Real>
__device__ __forceinline__ Real inverse_root(Real value) {
  const Real rough = rsqrt(value);
  const Real refined = fma(rough / 2, fma(-value * rough, rough, Real{1}), rough);
  return isfinite(refined) ? refined : rough;
}

// Each block of a group works this out for itself, and one writes the results.
template <class T, class Real, Pass kPass>
class Channel {
 public:
  __device__ __forceinline__ void fetch(const KernelCall<Real>& call, const Plan& plan, std::int64_t x_start,
                                        std::int64_t parameter, bool measures, bool writes) {
    const Operands& operands = call.operands;
    parameter_ = parameter;
    scale_ = at(operands.scale);
    if (kPass != Pass::backward || (call.activates && !call.adds)) coefficients_.bias = at(operands.bias);
    if (measures) {
#pragma unroll
      for (int s = 0; s < kSamples; ++s) {
        samples_[s] = static_cast<const T*>(operands.tensors[kX])[x_start + plan.samples[s]];
      }
    } else if (kPass == Pass::inference) {
      coefficients_.mean = at(operands.mean);
      variance_ = at(operands.variance);
    } else if (kPass == Pass::backward) {
      coefficients_.mean = at(operands.saved_mean);
      inverse_deviation_ = at(operands.saved_inverse_deviation);
    }
    if (kPass == Pass::training && writes && call.old_weight != 0) {
      if (operands.mean != nullptr) old_.plain = at(operands.mean);
      if (operands.variance != nullptr) old_.weighted = at(operands.variance);
    } else if (kPass == Pass::backward && writes && call.parameter_beta != 0) {
      old_ = {at(operands.bias_gradient), at(operands.scale_gradient)};
    }
  }

  __device__ __forceinline__ void begin(const KernelCall<Real>& call, bool measures) {
    if (measures) {
      const auto sample = [&](int s) { return static_cast<Real>(samples_[s]) / kSamples; };
      const Real guess = (sample(0) + sample(1)) + (sample(2) + sample(3));
      coefficients_.mean = isfinite(guess) ? guess : 0;
      return;
    }
    if (kPass == Pass::inference) inverse_deviation_ = inverse_root(variance_ + call.epsilon);
    coefficients_.gain = scale_ * inverse_deviation_;
  }

  // False if the guess was so far off that the variance has lost digits. The mean is then a better guess.
  __device__ __forceinline__ bool take_moments(const KernelCall<Real>& call, const Sums<Real>& sums,
                                               Real inverse_count) {
    const Real miss = sums.plain * inverse_count;
    const Real mean_square = sums.weighted * inverse_count;
    const bool overflowed = isinf(mean_square) && isfinite(miss);
    variance_ = overflowed ? mean_square : mean_square - miss * miss;
    if (variance_ < 0) variance_ = 0;
    inverse_deviation_ = inverse_root(variance_ + call.epsilon);
    coefficients_.mean += miss;
    coefficients_.gain = scale_ * inverse_deviation_;
    return !overflowed && !(miss * miss > 4 * variance_);
  }

  __device__ __forceinline__ void take_gradients(const KernelCall<Real>& call, const Sums<Real>& sums) {
    gradients_ = {sums.plain, sums.weighted * inverse_deviation_};
    coefficients_.mean_gradient = gradients_.plain * call.inverse_count;
    coefficients_.slope = gradients_.weighted * call.inverse_count * inverse_deviation_;
  }

  __device__ __forceinline__ void write_results(const KernelCall<Real>& call) const {
    const Operands& operands = call.operands;
    if (kPass == Pass::backward) {
      at(operands.bias_gradient) = call.parameter_alpha * gradients_.plain + call.parameter_beta * old_.plain;
      at(operands.scale_gradient) =
          call.parameter_alpha * gradients_.weighted + call.parameter_beta * old_.weighted;
      return;
    }
    if (operands.saved_mean != nullptr) {
      at(operands.saved_mean) = coefficients_.mean;
      at(operands.saved_inverse_deviation) = inverse_deviation_;
    }
    if (operands.mean != nullptr) {
      at(operands.mean) = call.new_weight * coefficients_.mean + call.old_weight * old_.plain;
    }
    if (operands.variance != nullptr) {
      at(operands.variance) =
          call.new_weight * (variance_ * call.unbiasing) + call.old_weight * old_.weighted;
    }
  }

  __device__ __forceinline__ void write_totals(const KernelCall<Real>& call, const Sums<Real>& sums) const {
    at(call.totals[0]) = kPass == Pass::backward ? sums.plain : coefficients_.mean;
    at(call.totals[1]) = kPass == Pass::backward ? sums.weighted : variance_;
  }

  __device__ Sums<Real> read_totals(const KernelCall<Real>& call) const {
    return {at(call.totals[0]), at(call.totals[1])};
  }

  __device__ void guess_mean(Real guess) { coefficients_.mean = guess; }
  __device__ const Coefficients<Real>& coefficients() const { return coefficients_; }

 private:
  static constexpr int kSamples = std::tuple_size_v<decltype(Plan::samples)>;

  __device__ __forceinline__ Real& at(void* array) const { return static_cast<Real*>(array)[parameter_]; }
  __device__ __forceinline__ Real at(const void* array) const {
    return static_cast<const Real*>(array)[parameter_];
  }

  std::int64_t parameter_ = 0;
  T samples_[kSamples]{};
  Real scale_ = 0;
  Real variance_ = 0;
  Real inverse_deviation_ = 0;
  Coefficients<Real> coefficients_;
  Sums<Real> gradients_;
  Sums<Real> old_;  // what the two results are blended with
};

}  // namespace dnnshim::batch_norm
