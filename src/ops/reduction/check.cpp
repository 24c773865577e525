#include "ops/reduction/check.h"

#include <climits>
#include <cstdlib>

#include "core/data_type.h"
#include "core/descriptors/nan_option.h"
#include "core/required.h"

namespace dnnshim::reduction {
namespace {

constexpr int kMinRank = 3;

Status read_shapes(const Shape& a, const Shape& c, Problem& problem) {
  if (a.rank != c.rank) return bad_param("a has rank ", a.rank, " and c has rank ", c.rank);
  if (a.rank < kMinRank) return bad_param("the tensors have rank ", a.rank, ", below ", kMinRank);
  problem.shape = a;
  for (int d = 0; d < a.rank; ++d) {
    if (c.dims[d] == 1) {
      problem.reduced_dimensions |= 1U << d;
    } else if (c.dims[d] != a.dims[d]) {
      return bad_param("each dimension of c must be a's or 1: a is ", to_text(a), " and c is ", to_text(c));
    }
  }
  return {};
}

// A result has its terms' type, or one of the two is f32 and the other is narrower.
Status read_types(cudnnDataType_t a, cudnnDataType_t c, cudnnDataType_t compute, Problem& problem) {
  const std::optional<ElementType> from = to_element_type(a);
  const std::optional<ElementType> to = to_element_type(c);
  if (!from || !to) return not_supported("a reduction does not compute on data type ", from ? c : a);
  const bool has_double = from == ElementType::f64 || to == ElementType::f64;
  if (from != to && (has_double || (from != ElementType::f32 && to != ElementType::f32))) {
    const std::string cause = concat("a's data type ", a, " cannot be reduced to c's data type ", c);
    return from == ElementType::bf16 || to == ElementType::bf16 ? not_supported(cause) : bad_param(cause);
  }
  if (compute != (has_double ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT))
    return not_supported("the compute type must be double for double tensors, and float for all others");
  problem.a_type = *from;
  problem.c_type = *to;
  return {};
}

}  // namespace

Status check_values(const ReductionDescriptor& reduction) {
  if (static_cast<unsigned>(reduction.op) > CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS)
    return unknown_enumerator("unknown reduction operator ", reduction.op);
  if (static_cast<unsigned>(reduction.compute_type) > CUDNN_DATA_HALF)
    return unknown_enumerator("the compute type is ", reduction.compute_type, ", not float, double or half");
  DNNSHIM_TRY(require_known(reduction.nan));
  if (static_cast<unsigned>(reduction.indices) > CUDNN_REDUCE_TENSOR_FLATTENED_INDICES)
    return unknown_enumerator("unknown choice of indices ", reduction.indices);
  if (static_cast<unsigned>(reduction.index_type) > CUDNN_8BIT_INDICES)
    return unknown_enumerator("unknown index type ", reduction.index_type);
  return {};
}

Status require_reducible_layout(const TensorArgument& tensor) {
  TensorDescriptor forwards = *tensor.descriptor;
  for (std::int64_t& stride : forwards.strides) stride = std::abs(stride);
  return require_plain_layout({tensor.name, &forwards, tensor.data});
}

Status check(const cudnnReduceTensorStruct* reduction, const TensorArgument& a, const TensorArgument& c,
             Problem& problem) {
  DNNSHIM_TRY(require_non_null({{"the reduction descriptor", reduction}}));
  if (!reduction->is_set) return bad_param("the reduction descriptor was never set");
  DNNSHIM_TRY(check_values(*reduction));
  DNNSHIM_TRY(require_descriptor(a));
  DNNSHIM_TRY(require_descriptor(c));
  DNNSHIM_TRY(read_shapes(a.descriptor->shape, c.descriptor->shape, problem));
  DNNSHIM_TRY(read_types(a.descriptor->type, c.descriptor->type, reduction->compute_type, problem));
  DNNSHIM_TRY(require_reducible_layout(a));
  DNNSHIM_TRY(require_reducible_layout(c));

  problem.op = static_cast<Operator>(reduction->op);
  problem.propagates_nan = reduction->nan == CUDNN_PROPAGATE_NAN;
  problem.has_indices = selects(problem.op) && reduction->indices == CUDNN_REDUCE_TENSOR_FLATTENED_INDICES;
  problem.a_strides = a.descriptor->strides;
  problem.c_strides = c.descriptor->strides;
  if (problem.has_indices && problem.terms() > INT_MAX)
    return not_supported("an index among ", problem.terms(), " elements does not fit 32 bits");
  return {};
}

}  // namespace dnnshim::reduction
