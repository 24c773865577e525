#include "ops/convolution/halo/against_dense.h"

#include "ops/convolution/dense/fold.h"
#include "ops/convolution/dense/layouts.h"

// Times are in microseconds on an H200. The factors were fitted to the logarithms of tune_convolution's
// times, on the layers of random_layers.py --seed 1 and of convolution-layers-bench.
namespace dnnshim::convolution::halo {
namespace {

// The time to move a tensor once.
double moving(const Problem& problem, int tensor) {
  return static_cast<double>(problem.shape(tensor).elements()) * size_of(problem.type) / 4e6;
}

double halo_time(const Problem& problem, const Plan& plan) {
  constexpr double kCyclesPerMicrosecond = 1750;
  const double images = moving(problem, kImage) + moving(problem, kResult);
  if (const auto* wgrad = std::get_if<WgradPlan>(&plan)) {
    return 5.8 + wgrad->cycles / kCyclesPerMicrosecond * (wgrad->x.uses_tma ? 1.16 : 2.2) + 0.36 * images +
           7 * moving(problem, kFilter);
  }
  const auto& fprop = std::get<FpropPlan>(plan);
  const bool is_strided = std::ranges::any_of(problem.axes, [](const Axis& axis) { return axis.stride > 1; });
  const bool copies_slowly =
      is_strided || fprop.patch.image.channel_stride == 1 || fprop.patch.box.volume() == fprop.box.volume();
  const double factor = fprop.patch.uses_tma ? 1.14 : copies_slowly ? 2.3 : 1.44;
  return 7 + fprop.cycles / kCyclesPerMicrosecond * factor + 0.6 * images +
         (fprop.filter_form == FilterForm::gathered ? 1.2 * moving(problem, kFilter) : 0);
}

// It takes this long for every product of its padded tiles, in 16 bits.
constexpr double kProduct = 1 / 4e8;

double dense_wgrad_time(const Problem& problem) {
  constexpr int kFewestImagesForHopper = 16;
  const dense::GemmAxes axes = dense::axes_of(problem);
  const auto taps = static_cast<double>(dense::volume_of(axes, kFilter));
  const double images = moving(problem, kImage) + moving(problem, kResult);
  const bool gathers =
      !dense::is_gemm_on_planes(problem, axes) &&
      !(dense::is_readable(problem, axes, kImage) && dense::is_readable(problem, axes, kResult));
  const bool runs_on_mma_sync =
      problem.groups > 1 || (problem.type == ElementType::f32 && taps > 1 &&
                             (problem.batch < kFewestImagesForHopper || problem.axis_count == kMaxAxes));
  const double products =
      static_cast<double>(problem.groups * problem.batch * dense::volume_of(axes, kResult)) * taps *
      static_cast<double>(round_up(dense::group_width(problem, kImage), 64)) *
      static_cast<double>(round_up(dense::group_width(problem, kResult), 128));
  return 4.3 + products * kProduct * size_of(problem.type) / 2 * (runs_on_mma_sync ? 3.8 : 1.36) +
         0.71 * images + (gathers ? 7.2 + 1.5 * images : 0) + 7.4 * moving(problem, kFilter);
}

double dense_fprop_time(const Problem& problem) {
  const dense::GemmAxes axes = dense::axes_of(problem);
  const int from = dense::other_than(problem.output());
  double phases = 0;
  if (problem.direction == Direction::backward_data)
    phases = 1.0 * axes[0].stride * axes[1].stride * axes[2].stride;
  const double gathered = (dense::is_readable(problem, axes, from) ? 0 : moving(problem, from)) +
                          (phases > 1 && problem.strides[kImage][1] != 1 ? moving(problem, kImage) : 0);
  const auto steps =
      static_cast<double>(dense::volume_of(axes, kFilter) *
                          ceil_div(std::int64_t{dense::group_width(problem, from)} * size_of(problem.type),
                                   matrix::kPanelRowBytes));
  const double products =
      static_cast<double>(problem.groups * round_up(problem.batch * dense::volume_of(axes, kResult), 128)) *
      steps * 64 * static_cast<double>(round_up(dense::group_width(problem, problem.output()), 64));
  const bool is_grouped = problem.groups > 1;
  return 3 + 2.7 * (phases + (gathered > 0 ? 1 : 0)) + products * kProduct * (is_grouped ? 2 : 1.6) +
         steps * (is_grouped ? 1.9 : 0.12) + 0.15 * moving(problem, from) +
         1.55 * moving(problem, problem.output()) + 2.4 * gathered;
}

}  // namespace

bool is_quicker_than_dense(const Problem& problem, const Plan& plan) {
  const Problem form = dense::fold_windows(problem).value_or(problem);
  return halo_time(problem, plan) <
         (problem.direction == Direction::backward_filter ? dense_wgrad_time(form) : dense_fprop_time(form));
}

}  // namespace dnnshim::convolution::halo
