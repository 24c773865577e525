#include "graph/plain/product_types.h"

#include <algorithm>

#include "core/data_type.h"
#include "ops/convolution/integer/plan.h"
#include "ops/convolution/reference.h"

namespace dnnshim::graph::plain {
namespace {

// The narrowest type that holds both factors.
cudnnDataType_t factor_type_of(const Value& product, const Value& a, const Value& b) {
  const auto either = [&](cudnnDataType_t type) { return a.type == type || b.type == type; };
  if (exceeds_float(a.type) || exceeds_float(b.type) || product.compute_type == CUDNN_DATA_DOUBLE)
    return CUDNN_DATA_DOUBLE;
  if (either(CUDNN_DATA_FLOAT) || (either(CUDNN_DATA_HALF) && either(CUDNN_DATA_BFLOAT16)))
    return CUDNN_DATA_FLOAT;
  return either(CUDNN_DATA_BFLOAT16) ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_HALF;
}

// Whether a sum of products of bytes could pass 2^24, above which f32 skips integers.
bool outgrows_float(const Value& a, const Value& b, std::int64_t terms) {
  const auto largest = [](const Value& factor) {
    return facts_of(factor.type).kind == TypeFacts::real ? 0 : facts_of(factor.type).largest + 1;
  };
  return largest(a) * largest(b) * static_cast<double>(terms) > 0x1p24;
}

// Whether nothing can tell the value from its nearest f32: XLA scales its int32 sums in f32 at once.
bool is_only_read_as_float(const Lowered& graph, ValueId id) {
  const auto reads_more = [&](const Value& value) {
    return std::ranges::count(value.inputs, id) > 0 &&
           (value.as<Formula>() == nullptr || exceeds_float(value.compute_type) || exceeds_float(value.type));
  };
  return std::ranges::count(graph.outputs, id, &Output::value) == 0 &&
         std::ranges::none_of(graph.values, reads_more);
}

}  // namespace

cudnnDataType_t matmul_factor_type(const Lowered& graph, const Value& product) {
  const Value& a = graph.values[product.inputs[0]];
  const Value& b = graph.values[product.inputs[1]];
  return outgrows_float(a, b, a.shape.dims[a.shape.rank - 1]) ? CUDNN_DATA_DOUBLE
                                                              : factor_type_of(product, a, b);
}

ConvolutionTypes convolution_types(const Lowered& graph, ValueId id) {
  using namespace convolution;
  const Value& made = graph.values[id];
  const Problem& problem = made.as<Convolve>()->problem;
  const Value& a = graph.values[made.inputs[(problem.output() + 1) % kTensors]];
  const Value& b = graph.values[made.inputs[(problem.output() + 2) % kTensors]];
  const std::int64_t terms = reference::most_terms(problem);
  const bool is_long = outgrows_float(a, b, terms);
  // The integer kernel sums exactly, and writes int8 or f32. It loads odd channel counts a byte at a time.
  if (a.type == CUDNN_DATA_INT8 && b.type == a.type && problem.direction == Direction::forward &&
      terms <= integer::kMostTerms && (is_long || problem.channels / problem.groups % 4 == 0)) {
    const bool stays_f32 = exceeds_float(made.type) && is_only_read_as_float(graph, id);
    if (!is_long || !exceeds_float(made.type) || stays_f32)
      return {a.type, made.type == a.type ? a.type : CUDNN_DATA_FLOAT, false, stays_f32};
  }
  const bool needs_double = is_long || factor_type_of(made, a, b) == CUDNN_DATA_DOUBLE;
  // TF32 holds every 16-bit and 8-bit value, so f32 copies lose nothing.
  cudnnDataType_t type = needs_double ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
  if (!needs_double && is_floating(a.type) && b.type == a.type && made.type == a.type) type = a.type;
  return {type, type, a.type == CUDNN_DATA_FLOAT || b.type == CUDNN_DATA_FLOAT};
}

}  // namespace dnnshim::graph::plain
