#include "kernels/convolution/cases.h"

#include "core/tensor_view.h"
#include "core/text.h"

namespace dnnshim::test {
namespace {

using namespace convolution;

struct Layer {
  std::int64_t batch;
  std::int64_t channels;
  std::int64_t filters;
  std::int64_t groups;
  std::vector<Axis> axes;  // size, window, stride, dilation, padding
};

const Layer kLayers[] = {
    {1, 1, 1, 1, {{1}, {1}}},
    // dense
    {3, 32, 40, 1, {{9, 3, 1, 1, 1}, {10, 3, 1, 1, 1}}},
    {2, 72, 136, 1, {{8}, {12}}},
    {2, 24, 32, 1, {{11, 3, 2, 1, 1}, {12, 3, 2, 1, 1}}},
    {9, 32, 24, 1, {{14, 1, 2}, {14, 1, 2}}},
    {2, 21, 19, 1, {{13, 2, 3, 2, 3}, {9, 3, 2, 2, 0}}},
    {2, 64, 48, 2, {{7, 3, 1, 2, 2}, {7, 3, 1, 2, 2}}},
    {1, 24, 24, 1, {{4, 2}, {5, 3, 2, 1, 1}, {6, 3, 1, 1, 1}}},
    {3, 40, 24, 1, {{50, 5, 2, 1, 2}}},
    {2, 3, 200, 1, {{32, 16, 16}, {64, 16, 16}}},
    // depthwise
    {3, 24, 24, 24, {{14, 3, 1, 1, 1}, {16, 3, 1, 1, 1}}},
    {5, 16, 16, 16, {{15, 3, 2, 1, 1}, {15, 3, 2, 1, 1}}},
    {2, 40, 40, 40, {{14, 7, 1, 1, 3}, {14, 7, 1, 1, 3}}},
    {2, 7, 7, 7, {{9, 5, 2, 1, 2}, {21, 5, 2, 1, 2}}},
    {2, 6, 12, 6, {{10, 3, 1, 2, 1}, {7, 2, 3, 1, 4}}},
    {2, 136, 136, 136, {{19, 3, 1, 2, 2}, {11, 3, 1, 2, 2}}},
    {3, 12, 12, 12, {{1}, {70, 31, 1, 1, 15}}},
    {19, 3, 3, 3, {{1}, {300, 17, 1, 1, 16, 0}}},  // causal
    {2, 8, 8, 8, {{5, 3, 1, 1, 1}, {9, 7, 1, 1, 3}, {6, 3, 1, 1, 1}}},
    {2, 1, 1, 1, {{40, 17}, {45, 19}}},
    {2, 16, 16, 16, {{14, 3, 2, 1, 0, 1}, {14, 3, 2, 1, 0, 1}}},  // uneven, as XLA's SAME padding is
    {2, 24, 24, 24, {{9, 5, 1, 1, 1, 4}, {12, 5, 1, 1, 3, 1}}},
    // first layers and narrow groups
    {2, 3, 64, 1, {{20, 7, 2, 1, 3}, {24, 7, 2, 1, 3}}},
    {3, 3, 32, 1, {{17, 3, 2, 1, 1}, {17, 3, 2, 1, 1}}},
    {2, 3, 64, 1, {{20, 7, 2, 1, 2, 3}, {24, 7, 2, 1, 2, 3}}},
    {4, 1, 20, 1, {{16, 5}, {16, 5}}},
    {1, 4, 8, 1, {{12, 4, 4}, {3, 2, 5, 1, 1}}},
    {3, 64, 64, 8, {{12, 3, 1, 1, 1}, {12, 3, 1, 1, 1}}},
    {2, 32, 32, 8, {{11, 3, 2, 1, 1}, {10, 3, 2, 1, 1}}},
    {2, 6, 15, 3, {{3, 2, 2, 1, 2}, {4, 3, 4, 2, 2}, {5, 2, 1, 3, 0}}},
};

Problem problem_of(const Layer& layer) {
  Problem problem{.batch = layer.batch,
                  .channels = layer.channels,
                  .filters = layer.filters,
                  .groups = layer.groups,
                  .axis_count = static_cast<int>(layer.axes.size())};
  for (int a = 0; a < problem.axis_count; ++a) {
    problem.axes[a] = layer.axes[a];
    if (problem.axes[a].pad_after == 0) problem.axes[a].pad_after = problem.axes[a].pad_before;
  }
  return problem;
}

}  // namespace

void lay_out(Problem& problem, bool channels_last, int gap) {
  for (int t = 0; t < kTensors; ++t) {
    problem.strides[t] = packed_strides(problem.shape(t), channels_last);
    if (t != kFilter) problem.strides[t][0] += gap;
  }
}

std::vector<Problem> convolution_cases() {
  std::vector<Problem> cases;
  for (const Layer& layer : kLayers) {
    for (int form = 0; form < 3 * 4 * 2; ++form) {
      Problem problem = problem_of(layer);
      problem.direction = static_cast<Direction>(form % 3);
      problem.type = static_cast<ElementType>(form / 3 % 4);
      if (problem.type == ElementType::f64) problem.compute_type = problem.type;
      const auto sometimes = [&](int seed) { return small_number(std::ssize(cases), seed) == 0; };
      problem.flips_filter = sometimes(1);
      if (sometimes(2)) problem.math = Math::fma;
      if (sometimes(3)) problem.alpha = -0.5;
      if (sometimes(3) || sometimes(4)) problem.beta = 2;
      lay_out(problem, form >= 12, sometimes(5) ? 3 : 0);
      cases.push_back(problem);
    }
  }
  return cases;
}

std::int64_t span_of(const Problem& problem, int tensor) {
  const Shape shape = problem.shape(tensor);
  std::int64_t span = 1;
  for (int d = 0; d < shape.rank; ++d) span += (shape.dims[d] - 1) * problem.strides[tensor][d];
  return span;
}

std::string to_text(const Problem& problem) {
  std::string text = concat("direction ", problem.direction, ", type ", problem.type, ", math ", problem.math,
                            problem.flips_filter ? ", flipped, " : ", ", problem.batch, " images of ",
                            problem.channels, " channels, ", problem.filters, " filters, ", problem.groups,
                            " groups, strides ", problem.strides[kImage][0], " and ",
                            problem.strides[kImage][1], problem.beta != 0 ? ", blended" : "");
  for (int a = 0; a < problem.axis_count; ++a)
    text += concat("; size ", problem.axes[a].size, ", window ", problem.axes[a].window);
  return text;
}

}  // namespace dnnshim::test
