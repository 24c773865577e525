#pragma once

#include <optional>

#include "ops/convolution/dense/product.h"
#include "ops/convolution/dense/tap_order.h"
#include "ops/convolution/problem.h"

// Arithmetic on axes: as three spans, cut into slices, and turned round for a data gradient.
namespace dnnshim::convolution::dense {

// The problem's axes are the last of the three. Its sizes must fit an int.
Spans spans_of(const Problem& problem);

// A tensor's strides, with 0 for an axis that the problem lacks.
struct View {
  std::int64_t outer = 0;
  std::int64_t channel = 0;
  std::array<std::int64_t, 3> at{};
};
View view_of(const Problem& problem, int tensor);

// A tensor's length along a span.
constexpr int length_of(const Span& span, int tensor) {
  return tensor == kImage ? span.size : tensor == kFilter ? span.window : span.positions;
}

constexpr std::int64_t volume_of(const Spans& spans, int tensor) {
  return std::int64_t{length_of(spans[0], tensor)} * length_of(spans[1], tensor) *
         length_of(spans[2], tensor);
}

// A filter gradient is a convolution of the image, with the result's gradient as its filter.
constexpr Span exchange_taps_and_positions(const Span& span) {
  return {span.size, span.positions, span.dilation, span.stride, span.pad, span.window};
}

struct Slice {
  Span span;
  int first_of_image = 0;
  int first_of_result = 0;
};

// `count` rows of the image or the result, with the rows of the other that they meet.
Slice slice_of(const Span& span, int tensor, int first, int count);

// No slice of `count` rows meets more rows of the other tensor.
int most_rows_met(const Span& span, int tensor, int count);

TapOrder tap_order_of(const Spans& spans);

// The elements of a data gradient with one remainder by the stride are a convolution of the result's
// gradient, with stride 1 and one class of taps.
struct Phase {
  Span span;
  std::optional<int> last_tap;  // of the class; none if no tap meets these elements
};
Phase phase_of(const Span& span, int remainder);

}  // namespace dnnshim::convolution::dense
