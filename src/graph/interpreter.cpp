#include "graph/interpreter.h"

#include <algorithm>

#include "core/data_type.h"
#include "ops/convolution/reference.h"

namespace dnnshim::graph {
namespace {

// A referee has a thread for each core, and each remembers at most about 100 MB.
constexpr std::int64_t kMostKeptWhole = 1 << 17;
constexpr std::size_t kMostHashed = 1 << 20;

constexpr Estimate kNotComputed{0, -1};

// Hopper's tensor cores keep fewer bits of a sum of fp8 products. TF32 may be truncated, not rounded.
constexpr double kFp8SumEpsilon = 0x1p-13;
constexpr double kTf32Deviation = 2 * kRounding * 0x1p-10;

std::int64_t row_major_index(const Coordinates& at, const Shape& shape) {
  std::int64_t index = 0;
  for (int d = 0; d < shape.rank; ++d) index = index * shape.dims[d] + at[d];
  return index;
}

Coordinates coordinates_of(const convolution::reference::Element& element) {
  return {element.outer, element.channel, element.at[0], element.at[1], element.at[2]};
}

}  // namespace

Interpreter::Interpreter(const Lowered& graph, std::span<const void* const> addresses, Use use)
    : graph_(graph), addresses_(addresses), use_(use), memos_(graph.values.size()) {
  // A value is remembered if it may be asked for twice.
  std::vector<int> asks(graph.values.size());
  for (const Output& output : graph.outputs) ++asks[output.value];
  for (std::size_t id = graph.values.size(); id-- > 0;) {
    const Value& value = graph.values[id];
    const bool is_cheap = value.is_view() || value.as<Input>() || value.as<Constant>() || value.as<Index>();
    memos_[id].is_kept = asks[id] > 1 && !is_cheap;
    for (const ValueId input : value.inputs) {
      if (input == kAbsent) continue;
      const bool reads_once =
          value.as<Reduce>() || (value.as<Formula>() && graph.values[input].shape == value.shape);
      asks[input] += is_cheap ? std::min(asks[id], 2) : reads_once ? 1 : 2;
    }
  }
}

Estimate Interpreter::unrounded(ValueId id, const Coordinates& at) {
  const Value& value = graph_.values[id];
  const auto find = [&] {
    return std::visit([&](const auto& kind) { return compute(value, kind, at); }, value.operation);
  };
  Memo& memo = memos_[id];
  if (!memo.is_kept) return find();
  const std::int64_t index = row_major_index(at, value.shape);
  if (memo.all.empty() && (use_ == Use::backend || value.shape.elements() <= kMostKeptWhole))
    memo.all.assign(value.shape.elements(), kNotComputed);
  if (!memo.all.empty()) {
    if (memo.all[index].deviation == kNotComputed.deviation) memo.all[index] = find();
    return memo.all[index];
  }
  if (const auto known = memo.some.find(index); known != memo.some.end()) return known->second;
  const Estimate found = find();
  make_room(1);
  return memo.some[index] = found;
}

void Interpreter::make_room(std::size_t elements) {
  if ((hashed_ += elements) <= kMostHashed) return;
  for (Memo& memo : memos_) memo.some.clear(), memo.lines.clear();
  hashed_ = elements;
}

Interpreter::Line Interpreter::line_of(ValueId id, Coordinates at, int axis, std::int64_t length) {
  at[axis] = 0;
  const std::int64_t key = 2 * row_major_index(at, graph_.values[id].shape) + axis % 2;
  auto& lines = memos_[id].lines;
  if (const auto known = lines.find(key); known != lines.end() && std::ssize(*known->second) >= length)
    return known->second;
  auto line = std::make_shared<std::vector<Estimate>>();
  for (; at[axis] < length; ++at[axis]) line->push_back(rounded(id, at));
  make_room(line->size() / 2);
  return lines[key] = line;
}

Estimate Interpreter::rounded(ValueId id, const Coordinates& at) {
  const Value& value = graph_.values[id];
  if (const Input* input = value.as<Input>()) return compute(value, *input, at);
  const Estimate exact = unrounded(id, at);
  if (use_ != Use::backend) return after_rounding(exact, value.type);
  return {value.type == CUDNN_DATA_FLOAT ? exact.value : rounded_to(value.type, exact.value)};
}

Estimate Interpreter::broadcast(ValueId id, const Coordinates& at) {
  const Shape& shape = graph_.values[id].shape;
  Coordinates own{};
  for (int d = 0; d < shape.rank; ++d) own[d] = shape.dims[d] == 1 ? 0 : at[d];
  return rounded(id, own);
}

std::int64_t Interpreter::offset_of(const Output& output, const Coordinates& at) {
  if (output.offsets == kAbsent) return offset_at(at, output.layout.strides);
  return output.layout.offset_of(
      at, [&](int, const Coordinates& entry) { return rounded(output.offsets, entry).value; });
}

// An f32 factor is cut to TF32, or converted to the other factor's narrower type.
double Interpreter::narrowing_of(ValueId a, ValueId b) const {
  const cudnnDataType_t first = graph_.values[a].type;
  const cudnnDataType_t second = graph_.values[b].type;
  const int f32_factors = (first == CUDNN_DATA_FLOAT ? 1 : 0) + (second == CUDNN_DATA_FLOAT ? 1 : 0);
  const double tf32 = use_ == Use::tf32_referee ? std::sqrt(f32_factors) * kTf32Deviation : 0;
  return std::max(tf32, first == second ? 0 : kRounding * std::max(epsilon_of(first), epsilon_of(second)));
}

double Interpreter::summing_epsilon(const Value& value, ValueId a, ValueId b) const {
  const auto is_narrower_than_bf16 = [&](ValueId id) {
    return epsilon_of(graph_.values[id].type) > facts_of(CUDNN_DATA_BFLOAT16).epsilon;
  };
  return std::max(epsilon_of(value.compute_type),
                  is_narrower_than_bf16(a) || is_narrower_than_bf16(b) ? kFp8SumEpsilon : 0);
}

Estimate Interpreter::compute(const Value& value, const Input& input, const Coordinates& at) {
  return {load_as<double>(value.type, addresses_[input.binding], offset_at(at, input.strides))};
}

Estimate Interpreter::compute(const Value& value, const RaggedInput& input, const Coordinates& at) {
  const std::int64_t offset = input.raggedness.offset_of(
      at, [&](int i, const Coordinates& entry) { return rounded(value.inputs[i], entry).value; });
  return {offset < 0 ? 0 : load_as<double>(value.type, addresses_[input.binding], offset)};
}

Estimate Interpreter::compute(const Value& value, const Constant& constant, const Coordinates&) {
  return {load_as<double>(value.type, &constant.bits, 0)};
}

Estimate Interpreter::compute(const Value&, const Index& index, const Coordinates& at) {
  return {static_cast<double>(at[index.axis])};
}

Estimate Interpreter::compute(const Value& value, const Random& random, const Coordinates& at) {
  if (use_ != Use::backend) return estimate_of(random);
  const auto bits = [&](ValueId id) {
    const Value& scalar = graph_.values[id];
    return load_bits(scalar.type, scalar.as<Input>() ? addresses_[scalar.as<Input>()->binding]
                                                     : &scalar.as<Constant>()->bits);
  };
  return {random.draw(bits(value.inputs[0]), bits(value.inputs[1]), row_major_index(at, value.shape))};
}

Estimate Interpreter::compute(const Value& value, const Formula& formula, const Coordinates& at) {
  std::array<Estimate, 3> operands{};
  for (std::size_t i = 0; i < value.inputs.size(); ++i) operands[i] = broadcast(value.inputs[i], at);
  if (use_ == Use::backend)
    return {evaluate(formula, operands[0].value, operands[1].value, operands[2].value)};
  return estimate_of(formula, std::span(operands).first(value.inputs.size()), value.compute_type);
}

Estimate Interpreter::compute(const Value& value, const Reduce& reduce, const Coordinates& at) {
  Shape terms = graph_.values[value.inputs[0]].shape;
  for (int d = 0; d < terms.rank; ++d) terms.dims[d] /= value.shape.dims[d];
  EstimatedSum sum;
  Estimate result{neutral_element(reduce.mode)};
  Coordinates step{};
  do {
    Coordinates source = at;
    for (int d = 0; d < terms.rank; ++d) source[d] += step[d];
    const Estimate term = rounded(value.inputs[0], source);
    if (reduce.mode == CUDNN_POINTWISE_ADD) {
      sum.add(term);
    } else if (reduce.mode == CUDNN_POINTWISE_MUL) {
      result = after_rounding(
          estimate_of({reduce.mode}, std::array{result, term}, value.compute_type),
          use_ == Use::backend ? CUDNN_DATA_DOUBLE : cudnn_type(compute_type_of(value.compute_type)));
    } else {
      result = {combine(reduce.mode, result.value, term.value), std::max(result.deviation, term.deviation)};
    }
  } while (advance(step, terms, 0, terms.rank));
  return reduce.mode == CUDNN_POINTWISE_ADD ? sum.total(epsilon_of(value.compute_type)) : result;
}

Estimate Interpreter::compute(const Value& value, const Matmul& matmul, const Coordinates& at) {
  const ValueId a = value.inputs[0];
  const ValueId b = value.inputs[1];
  const int row = value.shape.rank - 2;
  const int column = row + 1;
  const auto size = [&](int input, std::int64_t full) {
    if (value.inputs[input] == kAbsent) return full;
    return std::min(saturated<std::int64_t>(broadcast(value.inputs[input], at).value), full);
  };
  if (at[row] >= size(2, value.shape.dims[row]) || at[column] >= size(3, value.shape.dims[column]))
    return {matmul.padding};
  const std::int64_t depth = size(4, graph_.values[a].shape.dims[column]);
  Coordinates left = at;
  Coordinates right = at;
  for (int d = 0; d < row; ++d) {
    left[d] /= value.shape.dims[d] / graph_.values[a].shape.dims[d];
    right[d] /= value.shape.dims[d] / graph_.values[b].shape.dims[d];
  }
  const Line first = line_of(a, left, column, depth);
  const Line second = line_of(b, right, row, depth);
  if (use_ == Use::backend) {
    double plain_sum = 0;
    for (std::int64_t k = 0; k < depth; ++k) plain_sum += (*first)[k].value * (*second)[k].value;
    return {plain_sum};
  }
  const double cut = narrowing_of(a, b);
  EstimatedSum sum;
  for (std::int64_t k = 0; k < depth; ++k) sum.add_product((*first)[k], (*second)[k], cut);
  return sum.total(summing_epsilon(value, a, b));
}

Estimate Interpreter::compute(const Value& value, const Convolve& convolve, const Coordinates& at) {
  using convolution::reference::Element;
  const int first = (convolve.problem.output() + 1) % convolution::kTensors;
  const int second = (first + 1) % convolution::kTensors;
  const ValueId a = value.inputs[first];
  const ValueId b = value.inputs[second];
  const double cut = narrowing_of(a, b);
  EstimatedSum sum;
  convolution::reference::for_each_term(convolve.problem, {at[0], at[1], {at[2], at[3], at[4]}},
                                        [&](const Element& x, const Element& w, const Element& y) {
                                          const Element* elements[] = {&x, &w, &y};
                                          sum.add_product(rounded(a, coordinates_of(*elements[first])),
                                                          rounded(b, coordinates_of(*elements[second])), cut);
                                        });
  return sum.total(summing_epsilon(value, a, b));
}

// A view has its input's type, so its users round for both.
Estimate Interpreter::compute(const Value& value, const Reshape&, const Coordinates& at) {
  const Shape& shape = graph_.values[value.inputs[0]].shape;
  Coordinates source{};
  std::int64_t index = row_major_index(at, value.shape);
  for (int d = shape.rank; d-- > 0; index /= shape.dims[d]) source[d] = index % shape.dims[d];
  return unrounded(value.inputs[0], source);
}

Estimate Interpreter::compute(const Value& value, const Transpose& transpose, const Coordinates& at) {
  Coordinates source{};
  for (int d = 0; d < value.shape.rank; ++d) source[transpose.source_axes[d]] = at[d];
  return unrounded(value.inputs[0], source);
}

Estimate Interpreter::compute(const Value& value, const Slice& slice, const Coordinates& at) {
  Coordinates source{};
  for (int d = 0; d < value.shape.rank; ++d) source[d] = slice.starts[d] + at[d] * slice.steps[d];
  return unrounded(value.inputs[0], source);
}

Estimate Interpreter::compute(const Value& value, const Concatenate& concatenate, const Coordinates& at) {
  Coordinates source = at;
  auto part = value.inputs.begin();
  for (; source[concatenate.axis] >= graph_.values[*part].shape.dims[concatenate.axis]; ++part)
    source[concatenate.axis] -= graph_.values[*part].shape.dims[concatenate.axis];
  return rounded(*part, source);
}

Estimate Interpreter::compute(const Value& value, const PagedLoad& load, const Coordinates& at) {
  double deviation = 0;
  const double element = load.element(at, [&](int i, const Coordinates& source) {
    const Estimate found = rounded(value.inputs[i], source);
    deviation = found.deviation;
    return found.value;
  });
  return {element, deviation};
}

Estimate Interpreter::compute(const Value& value, const Resample& resample, const Coordinates& at) {
  double deviations = 0;
  double magnitudes = 0;
  double count = 0;
  bool has_unsure_index = false;
  const double element = resample.element(at, [&](int i, const Coordinates& source) {
    const Estimate found = rounded(value.inputs[i], source);
    if (i > 0) has_unsure_index = has_unsure_index || found.deviation > 0;
    if (i == 0 && std::isfinite(found.value)) magnitudes += std::abs(found.value);
    if (i == 0) deviations = std::max(deviations, found.deviation), ++count;
    return found.value;
  });
  using Kind = Resample::Kind;
  if (has_unsure_index || (resample.kind == Kind::argmax && deviations > 0)) return {element, INFINITY};
  if (resample.kind == Kind::maximum || resample.kind == Kind::argmax || count == 0)
    return {element, deviations};
  const double share = resample.kind == Kind::average ? 1 / count : 1;
  return {element,
          share * (count * deviations + epsilon_of(value.compute_type) * magnitudes * std::sqrt(count))};
}

void interpret(const Lowered& graph, std::span<void* const> addresses) {
  const std::vector<const void*> inputs(addresses.begin(), addresses.end());
  Interpreter interpreter(graph, inputs, Interpreter::Use::backend);
  std::vector<std::vector<std::pair<std::int64_t, double>>> results;
  for (const Output& output : graph.outputs) {
    const Shape& shape = graph.values[output.value].shape;
    auto& elements = results.emplace_back();
    Coordinates at{};
    do {
      const std::int64_t offset = interpreter.offset_of(output, at);
      if (offset >= 0) elements.emplace_back(offset, interpreter.unrounded(output.value, at).value);
    } while (advance(at, shape, 0, shape.rank));
  }
  for (std::size_t o = 0; o < results.size(); ++o) {
    const int binding = graph.outputs[o].binding;
    // A GPU's NaN is positive and x86's is negative, which printf shows.
    for (const auto& [offset, value] : results[o])
      store_as(graph.bindings[binding].type, addresses[binding], offset,
               std::isnan(value) ? double{NAN} : value);
  }
}

}  // namespace dnnshim::graph
