#include <algorithm>

#include "graph/engines/attention/matcher.h"

// The outputs of the forward and the backward pass.
namespace dnnshim::graph {

using namespace attention;

const Value& AttentionMatcher::row_reduction(ValueId id, int mode) const {
  const Value& value = at(unconverted(id));
  support(value.as<Reduce>() && value.as<Reduce>()->mode == mode &&
              value.shape == shape_of({problem_.batch, problem_.heads, problem_.queries, 1}),
          "a reduction is not over each row");
  return value;
}

// exp(x - maximum) / sum, with the sinks in both.
void AttentionMatcher::take_softmax(ValueId id) {
  const Value& quotient = expect(id, kDivideBySum, "the softmax");
  const ValueId weights = unconverted(quotient.inputs[0]);
  const Value& difference = expect(expect(weights, CUDNN_POINTWISE_EXP, "the softmax").inputs[0],
                                   kSubtractFromScore, "the softmax");
  const ValueId scores = unconverted(difference.inputs[0]);
  take_scores(scores);
  ValueId maximum = maximum_ = unconverted(difference.inputs[1]);
  ValueId sum = sum_ = unconverted(quotient.inputs[1]);
  if (at(maximum).has_mode(CUDNN_POINTWISE_MAX)) {
    take_per_head(kSinks, at(maximum).inputs[1]);
    const Value& total = expect(sum, CUDNN_POINTWISE_ADD, "the sum with the sinks");
    const Value& excess =
        at(unconverted(expect(total.inputs[1], CUDNN_POINTWISE_EXP, "a sink's weight").inputs[0]));
    support((excess.has_mode(kSubtractFromScore) || excess.has_mode(CUDNN_POINTWISE_SUB)) &&
                unconverted(excess.inputs[1]) == maximum_,
            "a sink's weight is not as in attention");
    take_per_head(kSinks, excess.inputs[0]);
    maximum = at(maximum).inputs[0];
    sum = total.inputs[0];
  }
  support(unconverted(row_reduction(maximum, CUDNN_POINTWISE_MAX).inputs[0]) == scores &&
              unconverted(row_reduction(sum, CUDNN_POINTWISE_ADD).inputs[0]) == weights,
          "the softmax's reductions are not of its own terms");
}

void AttentionMatcher::take_forward(const Output& output) {
  const Product result = product_of(output.value);
  Product weights = product_of(at(result.tensors[0]).inputs[0]);
  const auto softmax = std::ranges::find_if(weights.tensors, [&](ValueId id) { return follows_matmul_[id]; });
  support(softmax != weights.tensors.end(), "the last product has no weights");
  take_softmax(*softmax);
  take_mask(weights);
  support(weights.tensors.size() == 1, "the weights are multiplied by a tensor in memory");
  fused_.value_factor = result.scalars;
  fused_.value_factor.multiply_by(weights.scalars);
  const Shape v = take_input(kV, matmul_with(result.tensors[0], query_lengths_, {}, key_lengths_).inputs[1]);
  support(v.dims[0] == problem_.batch && v.dims[3] <= kWidestHead, "V is broadcast, or too wide");
  problem_.value_heads = static_cast<int>(v.dims[1]);
  problem_.value_width = static_cast<int>(v.dims[3]);
  take_output(kO, output);
}

// The statistics, the maximum or the sum.
void AttentionMatcher::take_row_output(const Output& output) {
  support(query_lengths_.binding < 0 || std::ranges::any_of(problem_.masks, &Mask::hides_padded_queries),
          "no mask hides the padded rows of the statistics");
  const ValueId id = unconverted(output.value);
  if (id == maximum_ || id == sum_) return take_output(id == sum_ ? kSum : kMaximum, output);
  Product scaled = product_of(id);
  support(scaled.tensors.size() == 1, "an output is not one of attention's");
  if (problem_.has(kSinks)) {
    const HostProduct outer = scaled.scalars;
    scaled = product_of(under_padded_rows(scaled.tensors[0], -INFINITY));
    scaled.scalars.multiply_by(outer);
    support(scaled.tensors.size() == 1, "an output is not one of attention's");
  }
  const Value& total = expect(scaled.tensors[0], CUDNN_POINTWISE_ADD, "an output");
  const int first = unconverted(total.inputs[0]) == maximum_ ? 0 : 1;
  support(
      unconverted(total.inputs[first]) == maximum_ &&
          unconverted(expect(total.inputs[1 - first], CUDNN_POINTWISE_LOG, "an output").inputs[0]) == sum_,
      "an output is not one of attention's");
  fused_.statistics_factor = scaled.scalars;
  take_output(kStatistics, output);
}

// Removes exp(scores - statistics) from the factors.
void AttentionMatcher::take_weights(Product& product) {
  const auto found =
      std::ranges::find_if(product.tensors, [&](ValueId id) { return at(id).has_mode(CUDNN_POINTWISE_EXP); });
  support(found != product.tensors.end() && (weights_ == kAbsent || weights_ == *found),
          "a gradient is not made from the one set of weights");
  if (weights_ == kAbsent) take_scores(at(weights_ = *found).inputs[0]);
  product.tensors.erase(found);
}

// The product is what the weights multiply. Gives its scalars.
HostProduct AttentionMatcher::take_score_gradient(Product product) {
  support(product.tensors.size() == 1 && (difference_ == kAbsent || difference_ == product.tensors[0]),
          "the gradients do not share that of the scores");
  if (difference_ != kAbsent) return product.scalars;
  const Value& difference =
      expect(difference_ = product.tensors[0], CUDNN_POINTWISE_SUB, "the scores' gradient");

  Product dp = product_of(difference.inputs[0]);
  drops_dp_ = take_mask(dp);
  support(dp.tensors.size() == 1, "the weights' gradient is multiplied by a tensor in memory");
  fused_.dp_factor = dp.scalars;
  const Value& products = matmul_with(dp.tensors[0], query_lengths_, key_lengths_, {});
  const Shape d_o = take_input(kDo, products.inputs[0]);
  const Shape v = take_input(kV, products.inputs[1], true);
  support(products.shape == at(weights_).shape && d_o.dims[0] == problem_.batch &&
              d_o.dims[1] == problem_.heads && v.dims[0] == problem_.batch && v.dims[3] <= kWidestHead,
          "dO or V is broadcast, or too wide");
  problem_.value_heads = static_cast<int>(v.dims[1]);
  problem_.value_width = static_cast<int>(v.dims[3]);

  const Product delta = product_of(delta_ = unconverted(difference.inputs[1]));
  support(delta.tensors.size() == 1, "sum(dO * O) is multiplied by a tensor in memory");
  fused_.delta_factor = delta.scalars;
  const Value& terms =
      expect(under_padded_rows(row_reduction(delta.tensors[0], CUDNN_POINTWISE_ADD).inputs[0], 0),
             CUDNN_POINTWISE_MUL, "sum(dO * O)");
  const int first = unconverted(terms.inputs[0]) == unconverted(products.inputs[0]) ? 0 : 1;
  support(take_input(kDo, terms.inputs[first]) == d_o && take_input(kO, terms.inputs[1 - first]) == d_o,
          "O and dO differ in shape");
  return product.scalars;
}

// Looks past a sum over groups of neighbouring heads, in either of the forms that Builder::reduce gives.
ValueId AttentionMatcher::summed_over_heads(ValueId id) const {
  const Shape& result = at(id).shape;
  support(result.rank == 4, "a gradient does not have four dimensions");
  const Value& sum = at(at(id).as<Reshape>() ? at(id).inputs[0] : id);
  if (!sum.as<Reduce>()) return id;
  const Value& split = at(sum.inputs[0]);
  const ValueId terms = split.as<Reshape>() ? split.inputs[0] : sum.inputs[0];
  Shape source = at(terms).shape;
  const std::int64_t group = source.dims[1] / result.dims[1];
  source.dims[1] /= std::max<std::int64_t>(group, 1);
  int axis = 0;
  std::int64_t outer = 1;
  for (; axis < split.shape.rank && split.shape.dims[axis] == sum.shape.dims[axis]; ++axis)
    outer *= sum.shape.dims[axis];
  support(sum.as<Reduce>()->mode == CUDNN_POINTWISE_ADD && source == result &&
              (group == 1 || (outer == result.dims[0] * result.dims[1] && split.shape.dims[axis] == group)),
          "a gradient is not summed over groups of heads");
  return unconverted(terms);
}

void AttentionMatcher::take_gradient(const Output& output) {
  const Product result = product_of(output.value);
  const Shape& shape = at(output.value).shape;
  support(shape.rank == 4, "a gradient does not have four dimensions");
  const Value* sum =
      result.tensors.size() == 1 && at(result.tensors[0]).as<Reduce>() ? &at(result.tensors[0]) : nullptr;
  Product terms = sum != nullptr ? product_of(sum->inputs[0]) : result;
  if (terms.tensors.size() > 1) {
    take_weights(terms);
    fused_.dbias_factor = take_score_gradient(terms);
    if (sum != nullptr) fused_.dbias_factor.multiply_by(result.scalars);
    support((sum == nullptr || sum->as<Reduce>()->mode == CUDNN_POINTWISE_ADD) && output.offsets == kAbsent &&
                shape.dims[2] == problem_.queries && shape.dims[3] == problem_.keys,
            "dBias is ragged, or is summed over queries or keys");
    problem_.dbias_batch = static_cast<int>(shape.dims[0]);
    problem_.dbias_heads = static_cast<int>(shape.dims[1]);
    return take_output(kDbias, output);
  }

  support(result.tensors.size() == 1, "an output is not one of attention's");
  const ValueId id = summed_over_heads(result.tensors[0]);
  support(at(id).as<Matmul>(), "an output is not one of attention's");
  const Value& left = at(unconverted(at(id).inputs[0]));
  const bool is_by_key = left.as<Transpose>() != nullptr;
  support(
      !is_by_key || (left.as<Transpose>()->source_axes[0] == 0 && left.as<Transpose>()->source_axes[1] == 1),
      "a transposition is not of the queries and keys");
  Product factors = product_of(is_by_key ? left.inputs[0] : at(id).inputs[0]);
  factors.scalars.multiply_by(result.scalars);
  take_weights(factors);
  const ValueId right = is_by_key ? matmul_with(id, key_lengths_, {}, query_lengths_).inputs[1]
                                  : matmul_with(id, query_lengths_, {}, key_lengths_).inputs[1];
  const bool is_dropped = take_mask(factors);
  if (is_by_key && factors.tensors.empty()) {
    drops_weights_ = is_dropped;
    fused_.value_factor = factors.scalars;
    take_input(kDo, right);
    return take_output(kDv, output);
  }
  const HostProduct factor = take_score_gradient(factors);
  support(!is_dropped && (!has_score_factor_ || factor == fused_.score_factor),
          "dQ and dK are scaled differently");
  has_score_factor_ = true;
  fused_.score_factor = factor;
  take_input(is_by_key ? kQ : kK, right);
  take_output(is_by_key ? kDk : kDq, output);
}

// Frontends carve two f32 tensors out of their workspace for cuDNN's backward kernels, which lay them out as
// they like: delta, and the sums that dQ is converted from. So nobody can read them.
bool AttentionMatcher::is_scratch(const Output& output) const {
  const auto is_converted = [&](const Output& other) {
    const Value& result = at(other.value);
    return result.has_mode(CUDNN_POINTWISE_IDENTITY) && result.inputs[0] == output.value &&
           result.type != CUDNN_DATA_FLOAT && at(output.value).as<Matmul>();
  };
  return problem_.is_backward && at(output.value).type == CUDNN_DATA_FLOAT &&
         (output.value == delta_ || std::ranges::any_of(graph_.outputs, is_converted));
}

// Whether offsets, and not the count of queries, say where every row of the forward pass lies. With dynamic
// shapes cuDNN then follows a longer sequence, and frontend 1.18 relies on it. One query has no row stride.
bool AttentionMatcher::has_only_ragged_queries() const {
  return problem_.has(kQueryLengths) && !problem_.has_dropout && problem_.queries > 1 &&
         std::ranges::all_of(std::array{kQ, kO, kBias, kStatistics, kMaximum, kSum}, [&](Port port) {
           return !problem_.has(port) || fused_.bindings[port].offsets >= 0;
         });
}

FusedAttention AttentionMatcher::match() {
  problem_.is_backward = std::ranges::count_if(graph_.values, &Value::as<Matmul>) > 2;
  std::vector<const Output*> outputs;
  for (const Output& output : graph_.outputs) {
    if (follows_matmul_[output.value] && !is_scratch(output)) outputs.push_back(&output);
    if (follows_matmul_[output.value] && is_scratch(output)) fused_.has_dq_sums = true;
  }
  if (problem_.is_backward) {
    for (const Output* output : outputs) take_gradient(*output);
    const auto heads_of = [&](Port port) {
      const auto output = std::ranges::find(graph_.outputs, fused_.bindings[port].data, &Output::binding);
      return output == graph_.outputs.end() ? 0 : at(output->value).shape.dims[1];
    };
    support(heads_of(kDq) == problem_.heads && heads_of(kDk) == problem_.key_heads &&
                heads_of(kDv) == problem_.value_heads && drops_dp_ == drops_weights_,
            "it does not give dQ, dK and dV in the shapes of Q, K and V, or with one dropout mask");
  } else {
    const auto result = std::ranges::find_if(outputs, [&](const Output* output) {
      const Product product = product_of(output->value);
      return product.tensors.size() == 1 && at(product.tensors[0]).as<Matmul>();
    });
    support(result != outputs.end(), "no output is a matrix product");
    take_forward(**result);
    outputs.erase(result);
    for (const Output* output : outputs) take_row_output(*output);
    problem_.may_outgrow_queries = graph_.has_dynamic_shapes && has_only_ragged_queries();
  }
  for (const Output& output : graph_.outputs) {
    if (!follows_matmul_[output.value] && !is_scratch(output)) fused_.other_outputs.push_back(output);
  }
  return fused_;
}

std::optional<FusedAttention> match_attention(const Lowered& graph, Status* why_not) {
  // Most graphs leave here, without the cost of an exception.
  if (std::ranges::count_if(graph.values, &Value::as<Matmul>) < 2) return std::nullopt;
  try {
    return AttentionMatcher(graph).match();
  } catch (const Refusal& refusal) {
    if (why_not != nullptr) *why_not = refusal.status;
    return std::nullopt;
  }
}

}  // namespace dnnshim::graph
