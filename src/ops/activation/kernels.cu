#include "cuda/reciprocal.cuh"
#include "elementwise/kernels.cuh"
#include "ops/activation/launch.h"

namespace dnnshim::activation {
namespace {

// For x from 1 to 2, where the approximation is within one unit of the last place.
__device__ __forceinline__ float reciprocal(float x) { return cuda::reciprocal_without_subnormals(x); }

__device__ __forceinline__ double reciprocal(double x) { return 1 / x; }

// sigmoid(x) and 1 - sigmoid(x), neither of which overflows or cancels.
template <class Real>
struct Sigmoid {
  __device__ __forceinline__ explicit Sigmoid(Real x) {
    const Real small = exp(-fabs(x));
    const Real large = reciprocal(1 + small);
    value = x < 0 ? small * large : large;
    complement = x < 0 ? large : small * large;
  }

  Real value;
  Real complement;
};

template <class Real>
class Formula {
 public:
  explicit Formula(const Function& function)
      : mode_(function.mode),
        is_gradient_(function.is_gradient),
        keeps_nan_(function.keeps_nan),
        coefficient_(static_cast<Real>(function.coefficient)),
        alpha_(static_cast<Real>(function.alpha)) {
    if (mode_ == CUDNN_ACTIVATION_RELU) coefficient_ = INFINITY;  // ReLU is a clipped one with no ceiling
  }

  template <class Use>
  __device__ __forceinline__ void visit(Use use) const {
    const auto scaled = [&](auto function) {
      use([&](Real v, Real dy) { return alpha_ * function(v, dy); });
    };
    if (is_gradient_) return visit_gradient(scaled);
    visit_value(scaled);
  }

 private:
  __device__ __forceinline__ bool is_rectifier() const {
    return mode_ == CUDNN_ACTIVATION_RELU || mode_ == CUDNN_ACTIVATION_CLIPPED_RELU;
  }

  template <class Use>
  __device__ __forceinline__ void visit_value(Use use) const {
    const Real c = coefficient_;
    if (is_rectifier())
      return use([&](Real x, Real) { return keeps_nan_ && isnan(x) ? x : fmin(fmax(x, Real{0}), c); });
    if (mode_ == CUDNN_ACTIVATION_TANH) return use([](Real x, Real) { return tanh(x); });
    if (mode_ == CUDNN_ACTIVATION_SIGMOID) return use([](Real x, Real) { return Sigmoid<Real>(x).value; });
    if (mode_ == CUDNN_ACTIVATION_SWISH)
      return use([c](Real x, Real) { return x * Sigmoid<Real>(c * x).value; });
    use([c](Real x, Real) {
      const Real below = c * expm1(x);
      return x >= 0 ? x : below;
    });
  }

  template <class Use>
  __device__ __forceinline__ void visit_gradient(Use use) const {
    const Real c = coefficient_;
    if (is_rectifier()) return use([c](Real x, Real dy) { return x > 0 && x <= c ? dy : 0; });
    if (mode_ == CUDNN_ACTIVATION_TANH) return use([](Real y, Real dy) { return dy * fma(-y, y, Real{1}); });
    if (mode_ == CUDNN_ACTIVATION_SIGMOID) return use([](Real y, Real dy) { return dy * (y * (1 - y)); });
    if (mode_ == CUDNN_ACTIVATION_ELU)
      return use([c](Real y, Real dy) { return y >= 0 ? dy : dy * (y + c); });
    use([c](Real x, Real dy) {
      const Sigmoid<Real> sigmoid(c * x);
      return dy * (sigmoid.value * fma(c * x, sigmoid.complement, Real{1}));
    });
  }

  cudnnActivationMode_t mode_;
  bool is_gradient_;
  bool keeps_nan_;
  Real coefficient_;
  Real alpha_;
};

}  // namespace

Status run_on_gpu(const elementwise::Job& job, const Function& function, const cuda::Device& device,
                  cudaStream_t stream) {
  return elementwise::launch_formula<Formula>(job, function, device, stream);
}

}  // namespace dnnshim::activation
