#include "ops/convolution/dense/filter_gradient.h"

#include <algorithm>

#include "ops/convolution/dense/tiling.h"

namespace dnnshim::convolution::dense {
namespace {

// The largest window of two axes with at most this many taps.
std::array<int, 2> window_within(int taps) {
  std::array<int, 2> best{1, 1};
  for (int width = std::min(taps, kLargestHopperWindow); width > 1; --width) {
    const int height = std::min(taps / width, kLargestHopperWindow);
    if (height * width > best[0] * best[1]) best = {height, width};
  }
  return best;
}

}  // namespace

Product outline_filter_gradient(const Problem& problem, const Plan& plan, const Spans& spans, int images) {
  Product product;
  product.type = problem.type;
  product.splits = plan.splits;
  if (plan.lines == Lines::planes) {
    const auto [height, width] = window_within(images);
    product.images = group_width(problem, kResult);
    product.channels = static_cast<int>(volume_of(spans, kImage));
    product.filters = group_width(problem, kImage);
    product.spans = {Span{}, Span{height, height}, Span{width, width}};
  } else if (plan.lines == Lines::images) {
    product.images = group_width(problem, kImage);
    product.channels = static_cast<int>(round_up(images, vector_length(problem)));
    product.filters = group_width(problem, kResult);
    std::ranges::transform(spans, product.spans.begin(), exchange_taps_and_positions);
  } else {
    product.sum = Sum::over_positions;
    product.images = images;
    product.channels = padded_width(problem, kImage);
    product.filters = group_width(problem, kResult);
    product.spans = spans;
    product.copies = static_cast<int>(problem.groups);
  }
  return product;
}

int next_piece_images(const Problem& problem, const Plan& plan, std::int64_t images_left) {
  const auto images = static_cast<int>(std::min<std::int64_t>(images_left, plan.piece_images));
  if (plan.lines != Lines::planes || problem.direction != Direction::backward_filter) return images;
  const auto [height, width] = window_within(images);
  return height * width;
}

Strides partial_strides(const Problem& problem, const Plan& plan) {
  const bool has_taps_inside = plan.lines == Lines::images;
  Strides strides{};
  std::int64_t length = has_taps_inside ? 1 : padded_width(problem, kImage);
  for (int a = problem.axis_count - 1; a >= 0; --a) {
    strides[2 + a] = length;
    length *= problem.axes[a].window;
  }
  strides[1] = has_taps_inside ? length : 1;
  strides[0] = has_taps_inside ? length * problem.channels : length;
  return strides;
}

}  // namespace dnnshim::convolution::dense
