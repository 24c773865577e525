#include "ops/convolution/dense/geometry.h"

#include <algorithm>
#include <numeric>

namespace dnnshim::convolution::dense {
namespace {

int period_of(const Span& span) { return span.stride / std::gcd(span.stride, span.dilation); }

}  // namespace

Spans spans_of(const Problem& problem) {
  Spans spans;
  for (int a = 0; a < problem.axis_count; ++a) {
    const Axis& axis = problem.axes[a];
    spans[3 - problem.axis_count + a] = {.size = static_cast<int>(axis.size),
                                         .window = static_cast<int>(axis.window),
                                         .stride = static_cast<int>(axis.stride),
                                         .dilation = axis.window == 1 ? 1 : static_cast<int>(axis.dilation),
                                         .pad = static_cast<int>(axis.pad_before),
                                         .positions = static_cast<int>(axis.result_size())};
  }
  return spans;
}

View view_of(const Problem& problem, int tensor) {
  const Strides& strides = problem.strides[tensor];
  View view{strides[0], strides[1]};
  for (int a = 0; a < problem.axis_count; ++a) view.at[3 - problem.axis_count + a] = strides[2 + a];
  return view;
}

Slice slice_of(const Span& span, int tensor, int first, int count) {
  Slice slice{span};
  const int last = first + count - 1;
  if (tensor == kResult) {
    slice.first_of_result = first;
    slice.span.positions = count;
    slice.first_of_image = std::clamp(first * span.stride - span.pad, 0, span.size - 1);
    const int last_met = std::clamp(last * span.stride - span.pad + span.reach(), 0, span.size - 1);
    slice.span.size = last_met - slice.first_of_image + 1;
  } else {
    slice.first_of_image = first;
    slice.span.size = count;
    slice.first_of_result =
        std::clamp((first + span.pad - span.reach()) / span.stride, 0, span.positions - 1);
    const int last_met = std::clamp((last + span.pad) / span.stride, 0, span.positions - 1);
    slice.span.positions = last_met - slice.first_of_result + 1;
  }
  slice.span.pad += slice.first_of_image - slice.first_of_result * span.stride;
  return slice;
}

int most_rows_met(const Span& span, int tensor, int count) {
  return tensor == kResult ? std::min(span.size, (count - 1) * span.stride + span.reach() + 1)
                           : std::min(span.positions, (count - 1 + span.reach()) / span.stride + 2);
}

TapOrder tap_order_of(const Spans& spans) {
  TapOrder order;
  for (int a = 0; a < 3; ++a) {
    order.windows[a] = spans[a].window;
    order.periods[a] = period_of(spans[a]);
  }
  return order;
}

Phase phase_of(const Span& span, int remainder) {
  Phase phase;
  phase.span.size = span.positions;
  phase.span.positions = static_cast<int>(ceil_div(span.size - remainder, span.stride));
  const int period = period_of(span);
  for (int tap = span.window - 1; tap >= std::max(0, span.window - period); --tap) {
    const int distance = tap * span.dilation - remainder - span.pad;
    if (distance % span.stride != 0) continue;
    phase.last_tap = tap;
    phase.span.window = tap / period + 1;
    phase.span.dilation = phase.span.window == 1 ? 1 : span.dilation * period / span.stride;
    phase.span.pad = distance / span.stride;
  }
  return phase;
}

}  // namespace dnnshim::convolution::dense
