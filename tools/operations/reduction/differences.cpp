#include <cudnn.h>

#include "comparison/deliberate.h"
#include "operations/reduction/reduction.h"

namespace dnnshim::harness {
namespace {

using Covers = Deliberate::Covers;

bool reduces_with(const Problem& problem, const Words& ops) {
  return problem.fields.operation == "reduce_tensor" && (ops.empty() || is_among(problem.fields["op"], ops));
}

template <unsigned kMark>
bool is_marked(const Problem&, const Expected& expected, double) {
  return (expected.marks & kMark) != 0;
}

const Deliberate kReductionRows[] = {
    {"reduce-infinity", "a maximum passes over -inf, and a minimum over +inf", Covers::some_elements,
     [](const Problem& p) {
       return reduces_with(p, {"min", "max"});
     },
     is_marked<ReductionProblem::kOnlyTheWorstInfinity>},

    {"reduce-no-index", "where every term is skipped, the index is -1, 2^31 - 1 or another, by shape",
     Covers::some_elements,
     [](const Problem& p) {
       return reduces_with(p, {"min", "max", "amax"});
     },
     is_marked<ReductionProblem::kNoIndex>},

    {"reduce-underflow", "MUL_NO_ZEROS leaves out partial products that underflow to 0",
     Covers::some_elements, [](const Problem& p) { return reduces_with(p, {"mul_no_zeros"}); },
     is_marked<ReductionProblem::kUnderflows>},

    {"reduce-same-shape", "a reduction whose output has the input's shape is refused", Covers::refusal,
     [](const Problem& p) { return reduces_with(p, {}) && p.tensors[0].shape == p.tensors[1].shape; },
     nullptr, CUDNN_STATUS_BAD_PARAM},

    {"reduce-bf16", "a reduction in bf16 is refused", Covers::refusal,
     [](const Problem& p) {
       return reduces_with(p, {}) &&
              any_tensor(p, [](const Tensor& t) { return t.type == ElementType::bf16; });
     },
     nullptr, CUDNN_STATUS_NOT_SUPPORTED},
};

}  // namespace

std::span<const Deliberate> reduction_differences() { return kReductionRows; }

}  // namespace dnnshim::harness
