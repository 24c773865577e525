#include "ops/convolution/implicit_gemm/fold.h"

#include <algorithm>
#include <vector>

#include "ops/convolution/implicit_gemm/layouts.h"

namespace dnnshim::convolution {
namespace {

// Smaller strides have few phases as they are.
constexpr std::int64_t kLeastStride = 5;

// Taps, channels or positions, and their strides in each tensor. A dimension has both taps and positions only
// if each position's taps lie before the next position's.
struct Dimension {
  std::int64_t taps = 1;
  std::int64_t positions = 1;
  std::array<std::int64_t, kTensors> strides{};
};

bool can_fold(const Problem& problem) {
  const auto has_own_windows = [&](const Axis& axis) {
    // A data gradient must also clear what no window covers.
    const bool is_covered = problem.direction != Direction::backward_data || axis.size % axis.window == 0;
    return axis.pad_before == 0 && axis.pad_after == 0 && (axis.dilation == 1 || axis.window == 1) &&
           (axis.stride == axis.window || axis.size == axis.window) && is_covered;
  };
  return problem.groups == 1 && !problem.flips_filter && std::ranges::all_of(problem.axes, has_own_windows) &&
         std::ranges::max(problem.axes, {}, &Axis::stride).stride >= kLeastStride;
}

// The channels and the windows, nearest first, and joined where one continues another in both tensors.
std::vector<Dimension> runs_of_taps(const Problem& problem) {
  const Shape filter = problem.shape(kFilter);
  std::vector<Dimension> all;
  for (int d = 1; d < filter.rank; ++d) {
    if (filter.dims[d] > 1)
      all.push_back({filter.dims[d], 1, {problem.strides[kImage][d], problem.strides[kFilter][d]}});
  }
  std::ranges::sort(all, {}, &Dimension::strides);
  std::vector<Dimension> runs;
  for (const Dimension& next : all) {
    const auto continues = [&](int tensor) {
      return next.strides[tensor] == runs.back().taps * runs.back().strides[tensor];
    };
    if (!runs.empty() && continues(kImage) && continues(kFilter)) {
      runs.back().taps *= next.taps;
    } else {
      runs.push_back(next);
    }
  }
  return runs;
}

}  // namespace

std::optional<Problem> fold_windows(const Problem& problem) {
  if (!can_fold(problem)) return std::nullopt;
  std::vector<Dimension> others = runs_of_taps(problem);
  if (others.empty() || others.front().taps <= problem.channels) return std::nullopt;
  const Dimension channels = others.front();
  others.erase(others.begin());

  // Taps share an axis with positions only for lack of axes, since TMA takes no stride above 8.
  std::int64_t excess =
      std::ssize(others) - kMaxAxes +
      std::ranges::count_if(problem.axes, [](const Axis& axis) { return axis.result_size() > 1; });
  for (int a = 0; a < problem.axis_count; ++a) {
    const Axis& axis = problem.axes[a];
    if (axis.result_size() == 1) continue;
    const std::int64_t step = problem.strides[kImage][2 + a] * axis.window;
    auto own = std::ranges::find_if(others, [&](const Dimension& taps) {
      return taps.positions == 1 && taps.taps * taps.strides[kImage] == step;
    });
    if (own == others.end() || excess-- <= 0) own = others.insert(others.end(), {1, 1, {step}});
    own->positions = axis.result_size();
    own->strides[kResult] = problem.strides[kResult][2 + a];
  }
  if (std::ssize(others) > kMaxAxes) return std::nullopt;
  std::ranges::sort(others, std::greater(), &Dimension::strides);

  Problem folded = problem;
  folded.channels = channels.taps;
  folded.axis_count = kMaxAxes;
  others.insert(others.begin(), kMaxAxes - others.size(), {});
  for (int t = 0; t < kTensors; ++t) {
    if (t != kResult) folded.strides[t][1] = channels.strides[t];
    for (int a = 0; a < kMaxAxes; ++a) folded.strides[t][2 + a] = others[a].strides[t];
  }
  for (int a = 0; a < kMaxAxes; ++a) {
    const auto& [taps, positions, strides] = others[a];
    // A data gradient's phases have one tap each, where the stride is the window.
    const bool is_strided = positions > 1 || problem.direction == Direction::backward_data;
    folded.axes[a] = {taps * positions, taps, is_strided ? taps : 1};
  }
  return folded;
}

Problem without_unread_pixels(Problem problem) {
  for (int a = 0; a < problem.axis_count && problem.direction != Direction::backward_data; ++a) {
    Axis& axis = problem.axes[a];
    std::int64_t& step = problem.strides[kImage][2 + a];
    if (axis.window > 1 || axis.pad_before != 0 || axis.pad_after != 0 || step > kMostElements / axis.stride)
      continue;
    step *= axis.stride;
    axis = {axis.result_size()};
  }
  return problem;
}

}  // namespace dnnshim::convolution
