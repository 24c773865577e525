#include "comparison/deliberate.h"
#include "operations/local_norm/local_norm.h"

namespace dnnshim::harness {
namespace {

using Covers = Deliberate::Covers;

template <auto kTest>
bool norm_where(const Problem& problem) {
  const auto* norm = dynamic_cast<const LocalNormProblem*>(&problem);
  return norm != nullptr && kTest(*norm);
}

bool always(const LocalNormProblem&) { return true; }

bool is_bf16(const LocalNormProblem& p) { return p.call.type == ElementType::bf16; }

bool is_even_divisive_gradient(const LocalNormProblem& p) {
  return p.is_divisive() && !p.is_forward() && p.call.reach.before != p.call.reach.after;
}

bool has_unequal_divisive_strides(const LocalNormProblem& p) {
  return p.is_divisive() && p.tensor("x").strides != p.tensor(p.result_name()).strides;
}

bool has_unpacked_planes(const Tensor& tensor) {
  std::int64_t stride = 1;
  for (int d = tensor.shape.rank - 1; d > 0; stride *= tensor.shape.dims[d--]) {
    if (tensor.strides[d] != stride) return true;
  }
  return false;
}

bool is_strided_lrn_above_rank_4(const LocalNormProblem& p) {
  return !p.is_divisive() && p.tensors.front().shape.rank > 4 && any_tensor(p, has_unpacked_planes);
}

bool is_divisive_f16(const LocalNormProblem& p) { return p.is_divisive() && p.call.type == ElementType::f16; }

bool has_negative_divisive_beta(const LocalNormProblem& p) {
  return p.is_divisive() && p.is_forward() && p.call.beta < 0;
}

bool is_strided_rank_3(const LocalNormProblem& p) {
  return !p.is_divisive() && p.tensors.front().shape.rank == 3 &&
         any_tensor(p, [](const Tensor& t) { return t.strides[2] != 1; });
}

bool is_long_lrn_batch(const LocalNormProblem& p) {
  return !p.is_divisive() && p.call.type != ElementType::f16 && p.call.size.batch > 65535;
}

const Deliberate kRows[] = {
    {"running-sums", "windows are running sums, so a large value or a NaN spoils those that follow it",
     Covers::some_elements, norm_where<always>,
     [](const Problem&, const Expected& e, double got) {
       return std::isinf(e.inexact_slack) || std::abs(got - e.value) <= e.tolerance + e.inexact_slack;
     },
     0, true},

    {"even-divisive-gradient", "with an even window, dx of divisive normalisation is not its gradient",
     Covers::any_elements, norm_where<is_even_divisive_gradient>},

    {"divisive-negative-beta", "divisive normalisation takes a negative beta for 0", Covers::any_elements,
     norm_where<has_negative_divisive_beta>},

    {"divisive-f16-sums", "in f16, divisive normalisation keeps its sums in f16", Covers::any_elements,
     norm_where<is_divisive_f16>},

    {"lrn-strided-rank-3", "LRN at rank 3 is left unwritten if the last stride is not 1", Covers::misplaced,
     norm_where<is_strided_rank_3>},

    {"lrn-strided-rank-3", "LRN at rank 3 may fail to launch if the last stride is not 1", Covers::refusal,
     norm_where<is_strided_rank_3>, nullptr, CUDNN_STATUS_EXECUTION_FAILED_CUDART},

    {"lrn-batch", "LRN is refused for a batch above 65,535, except in f16", Covers::refusal,
     norm_where<is_long_lrn_batch>, nullptr, CUDNN_STATUS_NOT_SUPPORTED},

    {"local-norm-bf16", "LRN and divisive normalisation refuse bf16", Covers::refusal, norm_where<is_bf16>,
     nullptr, CUDNN_STATUS_NOT_SUPPORTED},

    {"divisive-unequal-strides", "divisive normalisation is refused if its output's strides differ from x's",
     Covers::refusal, norm_where<has_unequal_divisive_strides>, nullptr, CUDNN_STATUS_NOT_SUPPORTED},

    {"lrn-strided-rank", "LRN above rank 4 is refused unless its planes are packed", Covers::refusal,
     norm_where<is_strided_lrn_above_rank_4>, nullptr, CUDNN_STATUS_BAD_PARAM},

    {"lrn-strided-rank", "LRN's gradient above rank 4 is refused unless its planes are packed",
     Covers::refusal, norm_where<is_strided_lrn_above_rank_4>, nullptr, CUDNN_STATUS_NOT_SUPPORTED},
};

}  // namespace

std::span<const Deliberate> local_norm_differences() { return kRows; }

}  // namespace dnnshim::harness
