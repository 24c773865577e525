#include "comparison/deliberate.h"
#include "operations/pooling/pooling.h"

namespace dnnshim::harness {
namespace {

using Covers = Deliberate::Covers;
using pooling::Mode;

template <auto kTest>
bool pooling_where(const Problem& problem) {
  const auto* pooling = dynamic_cast<const PoolingProblem*>(&problem);
  return pooling != nullptr && kTest(*pooling);
}

bool is_max_gradient(const PoolingProblem& p) { return !p.is_forward() && p.call.is_max(); }

bool is_average(const PoolingProblem& p) { return p.is_forward() && !p.call.is_max(); }

bool is_cropped_gradient(const PoolingProblem& p) {
  return !p.is_forward() &&
         std::ranges::any_of(p.call.axes, [](const pooling::Axis& axis) { return axis.pad < 0; });
}

bool is_plain_max_gradient(const PoolingProblem& p) { return !p.is_forward() && p.call.mode == Mode::max; }

bool has_scaled_y(const PoolingProblem& p) { return is_max_gradient(p) && p.fields["forward_alpha"] != "1"; }

bool has_unequal_strides(const PoolingProblem& p) {
  return is_max_gradient(p) && p.tensor("x").strides != p.tensor("dx").strides;
}

bool has_one_axis(const PoolingProblem& p) { return p.spatial_axes == 1; }

bool has_overlapping_maxima(const PoolingProblem& p) {
  return is_plain_max_gradient(p) && std::ranges::any_of(p.call.axes, [](const pooling::Axis& axis) {
           return axis.window > axis.stride;
         });
}

// Up to 2^23 outputs in a plane, or under a window of 387, it is right.
bool has_huge_windowed_plane(const PoolingProblem& p) {
  return p.call.output().plane_elements() > 1 << 23 && p.call.most_taps() > 387;
}

bool has_large_batch(const PoolingProblem& p) { return p.call.batch > 65535; }

const Deliberate kRows[] = {
    {"empty-window", "an average over padding alone is NaN where its divisor comes to 0, and 0 further out",
     Covers::some_elements, pooling_where<is_average>,
     [](const Problem& p, const Expected& e, double got) {
       return e.marks == PoolingProblem::kEmptyWindow &&
              (p.fields["type"] == "int8" ? got == 0 : std::isnan(got));
     }},

    {"masked-window", "MAX gives a window of -inf its gradient on packed NCHW in 2D, and none elsewhere",
     Covers::some_elements, pooling_where<is_plain_max_gradient>,
     [](const Problem&, const Expected& e, double) { return e.marks == PoolingProblem::kBelowLowest; }, 0,
     true},

    {"lowest-window", "a window of the lowest finite value gets no gradient on some layouts",
     Covers::some_elements, pooling_where<is_max_gradient>,
     [](const Problem&, const Expected& e, double) { return e.marks == PoolingProblem::kAtLowest; }, 0, true},

    {"cropped-gradient", "under a negative padding, gradients reach inputs that the forward call cropped",
     Covers::any_elements, pooling_where<is_cropped_gradient>},

    {"scaled-maxima", "the gradient of maxima is lost if y was scaled, except for MAX on packed NCHW in 2D",
     Covers::any_elements, pooling_where<has_scaled_y>},

    {"max-atomics",
     "MAX adds the gradients of overlapping windows with atomics, rounding each in the tensor's type",
     Covers::atomics, pooling_where<has_overlapping_maxima>,
     [](const Problem&, const Expected& e, double got) {
       return std::abs(got - e.value) <= e.tolerance + e.inexact_slack;
     }},

    {"huge-pooled-plane", "under a large window, 2^23 outputs of a larger plane are left unwritten",
     Covers::misplaced, pooling_where<has_huge_windowed_plane>},

    {"pooling-batch", "some pooling is refused for a batch above 65,535", Covers::refusal,
     pooling_where<has_large_batch>, nullptr, CUDNN_STATUS_NOT_SUPPORTED},

    {"pooling-unequal-strides", "the gradient of maxima is refused if dx's strides differ from x's",
     Covers::refusal, pooling_where<has_unequal_strides>, nullptr, CUDNN_STATUS_BAD_PARAM},

    {"pooling-one-axis", "pooling along one axis is refused, though its descriptor can be set",
     Covers::refusal, pooling_where<has_one_axis>, nullptr, CUDNN_STATUS_NOT_SUPPORTED},
};

}  // namespace

std::span<const Deliberate> pooling_differences() { return kRows; }

}  // namespace dnnshim::harness
