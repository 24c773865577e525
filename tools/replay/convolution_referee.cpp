#include <algorithm>
#include <cmath>

#include "ops/convolution/reference.h"
#include "problems/tolerance.h"
#include "replay/convolution_problem.h"
#include "replay/sum_of_products.h"

// docs/internals/tolerances.md explains the tolerance.
namespace dnnshim::harness {
namespace {

using namespace convolution;
using reference::Element;

// A fraction of a second each: for the sample of a problem, and for the disputes in one piece of its output.
constexpr std::int64_t kSampleTerms = 1 << 23;
constexpr std::int64_t kDisputeTerms = 1 << 23;
constexpr std::int64_t kFewestElements = 4;

// TF32 may cut both factors to 10 bits of fraction without rounding. Conversion to f16 loses no more.
constexpr double kTf32ProductError = 0x1p-9;

// The share of a typical result that an engine may lose if it transforms its tiles, as Winograd and FFT do.
double inexact_share(const convolution::Problem& call, bool cuts_factors) {
  if (call.type == ElementType::bf16) return 0x1p-3;
  if (call.type == ElementType::f16 || cuts_factors) return 0x1p-5;
  // Winograd's error grows exponentially with its tile, which is 6x6 for a 3x3 window and 13x13 for a 5x5.
  const bool has_large_tile =
      std::any_of(call.axes.begin(), call.axes.end(), [](const Axis& axis) { return axis.window > 3; });
  return facts_of(call.type).epsilon * (has_large_tile ? 0x1p16 : 0x1p11);
}

// The images or channels that one element sums over.
std::int64_t planes_in_sum(const convolution::Problem& call) {
  if (call.output() == kFilter) return call.batch;
  return (call.output() == kResult ? call.channels : call.filters) / call.groups;
}

// The share of a partial sum that is lost if each addition of one rounds to the tensors' type. The errors of
// cuDNN's atomic engines are those of an addition for each image in a filter gradient, and for each tap in a
// data gradient. An engine may also cut a sum into parts just to fill the GPU.
double narrow_share(const convolution::Problem& call) {
  constexpr std::int64_t kPartsToFillGpu = 64;
  const std::int64_t parts =
      call.output() == kFilter ? call.batch : reference::most_terms(call) / planes_in_sum(call);
  return facts_of(call.type).epsilon * std::sqrt(std::max(parts, kPartsToFillGpu)) / 2;
}

double root_mean_square(const Tensor& tensor, const Data& data) {
  constexpr int kLooks = 256;
  double squares = 0;
  for (int look = 0; look < kLooks; ++look) {
    const double value = data.at(static_cast<std::int64_t>(hash(0, look) % tensor.elements()));
    if (std::isfinite(value)) squares += value * value;
  }
  return std::sqrt(squares / kLooks);
}

// One input. A small one that is much used is generated whole, which is several times faster.
class Factor {
 public:
  Factor(const Tensor& tensor, const Data& data)
      : shape_(tensor.shape), data_(data), elements_(tensor.elements()) {}

  double operator()(const Element& element) {
    constexpr std::int64_t kMostHeld = 1 << 21;
    std::int64_t index = element.outer * shape_.dims[1] + element.channel;
    for (int d = 2; d < shape_.rank; ++d) index = index * shape_.dims[d] + element.at[d - 2];
    if (held_.empty() && elements_ <= kMostHeld && ++reads_ > elements_ / 4) {
      held_.resize(elements_);
      data_.read(0, held_);
    }
    return held_.empty() ? data_.at(index) : held_[index];
  }

 private:
  const Shape& shape_;
  const Data& data_;
  std::int64_t elements_;
  std::int64_t reads_ = 0;
  std::vector<double> held_;
};

class ConvolutionReferee final : public Referee {
 public:
  explicit ConvolutionReferee(const ConvolutionProblem& problem)
      : problem_(problem),
        call_(problem.call),
        first_(problem.tensors[1], problem.data[1]),
        second_(problem.tensors[2], problem.data[2]),
        rectifies_(problem.is_fused && problem.fields["activation"] == "relu"),
        planes_(planes_in_sum(call_)),
        most_terms_(reference::most_terms(call_)),
        product_error_(call_.type == ElementType::f32 && call_.math != Math::fma ? kTf32ProductError : 0),
        narrow_share_(narrow_share(call_)),
        typical_(std::abs(call_.alpha) * std::sqrt(most_terms_) *
                 root_mean_square(problem.tensors[1], problem.data[1]) *
                 root_mean_square(problem.tensors[2], problem.data[2])) {}

  std::optional<Sampling> sampling() const override {
    const std::int64_t affordable = std::max(kSampleTerms / most_terms_, kFewestElements);
    if (affordable >= problem_.elements()) return std::nullopt;
    const double share = product_error_ + facts_of(call_.type).epsilon + summing_error(most_terms_, false);
    return Sampling{problem_.elements() / affordable, std::max(kDisputeTerms / most_terms_, kFewestElements),
                    share * typical_, share};
  }

  void expect(int /*tensor*/, std::int64_t first, std::span<Expected> expected) override {
    for (Expected& element : expected) element = judge(first++);
  }

 private:
  double summing_error(std::int64_t terms, bool is_repetitive) const {
    const double epsilons = kElementaryEpsilons + sum_epsilons(terms, is_repetitive ? terms : 0);
    return facts_of(call_.compute_type).epsilon * epsilons;
  }

  std::int64_t plane_of(const Element& filter, const Element& result) const {
    if (call_.output() == kFilter) return result.outer;
    return call_.output() == kResult ? filter.channel : filter.outer % planes_;
  }

  Expected judge(std::int64_t index) {
    const Coordinates at = problem_.tensors.front().coordinates_of(index);
    SumOfProducts sum(planes_);
    double largest_input = 0;
    const auto add = [&](const Element& image, const Element& filter, const Element& result) {
      const double first = first_(call_.output() == kImage ? filter : image);
      const double second = second_(call_.output() == kResult ? filter : result);
      const double input = call_.output() == kImage ? second : first;
      if (std::isnan(input) || std::abs(input) > std::abs(largest_input)) largest_input = input;
      sum.add(first, second, plane_of(filter, result));
    };
    reference::for_each_term(call_, {at[0], at[1], {at[2], at[3], at[4]}}, add);

    const double prior = call_.beta == 0 ? 0 : call_.beta * problem_.data[problem_.prior].at(index);
    const double bias = problem_.is_fused ? problem_.data[ConvolutionProblem::kBias].at(at[1]) : 0;
    const double added = std::abs(prior) + std::abs(bias);
    const TypeFacts& facts = facts_of(call_.type);
    Expected expected;
    expected.input = largest_input;
    expected.value = call_.alpha * sum.value() + prior + bias;
    const bool is_finite = std::isfinite(expected.value);
    if (rectifies_ && expected.value <= 0) expected.value = 0;
    if (!is_finite) return expected;
    if (call_.type == ElementType::int8) {
      // The sum is exact. It is blended in f32, and then rounded.
      const double blending =
          2 * facts_of(ElementType::f32).epsilon * (std::abs(call_.alpha * sum.value()) + added);
      expected.value = std::clamp(expected.value, -128.0, 127.0);
      expected.scale = 1;
      expected.tolerance = 0.5 + blending;
      return expected;
    }

    // Roundings cancel as the terms do. A bound by magnitudes would grow faster than the sum itself, and
    // pass anything in a filter gradient.
    const double gain = std::abs(call_.alpha);
    const double magnitude = gain * sum.magnitude();
    const double spread = gain * sum.spread();
    const double reach = gain * sum.reach();
    const double multiplying =
        product_error_ > 0 ? std::max(product_error_ * spread, gain * sum.tf32_error()) : 0;
    const double summed = sum.is_repetitive() ? magnitude : std::min(magnitude, 4 * reach);
    expected.scale = std::max(magnitude + added, facts.smallest_normal);
    expected.tolerance = multiplying + summing_error(sum.terms(), sum.is_repetitive()) * (summed + added) +
                         storage_error(call_.type, reach + added) + facts.smallest_normal;
    expected.narrow_slack = narrow_share_ * (reach + added);
    // A transform mixes a tile's elements, so even a sum of no terms gets its neighbours' error.
    expected.inexact_slack = inexact_share(call_, product_error_ > 0) * (typical_ + reach);
    if (std::abs(expected.value) + expected.tolerance > facts.largest) {
      const bool surely_overflows = std::abs(expected.value) - expected.tolerance > facts.largest;
      expected.value = round_to(call_.type, expected.value);
      expected.tolerance = surely_overflows ? 0 : HUGE_VAL;
    }
    return expected;
  }

  const ConvolutionProblem& problem_;
  const convolution::Problem& call_;
  Factor first_;
  Factor second_;
  bool rectifies_;
  std::int64_t planes_;
  std::int64_t most_terms_;
  double product_error_;
  double narrow_share_;
  double typical_;  // the size of a full sum
};

}  // namespace

std::unique_ptr<Referee> ConvolutionProblem::referee() const {
  return std::make_unique<ConvolutionReferee>(*this);
}

}  // namespace dnnshim::harness
