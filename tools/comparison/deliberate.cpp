#include "comparison/deliberate.h"

#include <algorithm>
#include <cmath>

#include "problems/tolerance.h"

namespace dnnshim::harness {
namespace {

using Covers = Deliberate::Covers;

const double kLogLargestHalf = std::log(facts_of(ElementType::f16).largest);
const double kLogSmallestFloat = std::log(FLT_MIN);

bool is_softmax_forward(const Problem& problem, std::string_view algo) {
  return problem.fields.operation == "softmax_forward" && problem.fields["algo"] == algo;
}

bool is_instance_softmax(const Problem& problem) {
  return problem.fields.operation.starts_with("softmax") && problem.fields["mode"] == "instance";
}

// The dimensions longer than 1 from `first` on, in the order that they have in memory.
std::vector<int> layout_from(const Tensor& tensor, int first) {
  std::vector<int> order = memory_order(tensor);
  std::erase_if(order, [&](int d) { return d < first || tensor.shape.dims[d] == 1; });
  return order;
}

bool rows_are_ordered_differently(const Problem& problem) {
  return std::any_of(problem.tensors.begin(), problem.tensors.end(), [&](const Tensor& tensor) {
    return layout_from(tensor, 1) != layout_from(problem.tensors.front(), 1);
  });
}

bool output_batch_is_padded(const Problem& problem) {
  const Tensor& output = problem.tensors.back();
  return output.shape.dims[0] > 1 && output.strides[0] > output.row_length();
}

bool spans_more_than_an_int(const Problem& problem) {
  return std::any_of(problem.tensors.begin(), problem.tensors.end(), [](const Tensor& tensor) {
    return tensor.offset_of(tensor.elements() - 1) - tensor.first_offset() >= INT32_MAX;
  });
}

// A row is added only with a problem that shows cuDNN wrong, refusing, or at odds with itself.
const Deliberate kTable[] = {
    {"masked-row", "a softmax row of all -inf gives NaN on some shapes and 0 on others",
     Covers::some_elements,
     [](const Problem& p) { return is_softmax_forward(p, "accurate") || is_softmax_forward(p, "log"); },
     [](const Expected& e, double got) { return e.row_maximum == -HUGE_VAL && std::isnan(got); }},

    {"fast-f16-overflow", "FAST softmax in f16 overflows where an exp is above 65504, on some shapes",
     Covers::some_elements,
     [](const Problem& p) { return is_softmax_forward(p, "fast") && p.fields["type"] == "f16"; },
     [](const Expected& e, double got) { return e.input > kLogLargestHalf && !std::isfinite(got); }},

    {"fast-subnormal-sum", "FAST softmax gives inf, NaN or 0 where every exp is subnormal, by shape and type",
     Covers::some_elements,
     [](const Problem& p) { return is_softmax_forward(p, "fast") && p.fields["type"] != "f64"; },
     [](const Expected& e, double got) {
       return e.row_maximum < kLogSmallestFloat && std::isfinite(e.value) &&
              (got == 0 || !std::isfinite(got));
     }},

    {"log-huge-maximum", "LOG softmax loses log(sum) beside a huge maximum, on some shapes",
     Covers::some_elements, [](const Problem& p) { return is_softmax_forward(p, "log"); },
     [](const Expected& e, double got) { return e.row_maximum < -1e30 && got == 0; }},

    {"instance-padded-batch", "INSTANCE softmax ignores the output's batch stride", Covers::misplaced,
     [](const Problem& p) { return is_instance_softmax(p) && output_batch_is_padded(p); }},

    {"instance-mixed-layouts", "INSTANCE softmax ignores that its tensors have different layouts",
     Covers::any_elements,
     [](const Problem& p) { return is_instance_softmax(p) && rows_are_ordered_differently(p); }},

    {"size-limit", "a tensor of more than 2^31 elements is refused", Covers::refusal, spans_more_than_an_int},
};

}  // namespace

std::span<const Deliberate> deliberate_differences() { return kTable; }

std::vector<const Deliberate*> deliberate_differences_of(const Problem& problem) {
  std::vector<const Deliberate*> rows;
  for (const Deliberate& row : kTable) {
    if (row.applies(problem)) rows.push_back(&row);
  }
  return rows;
}

}  // namespace dnnshim::harness
