#include "graph/plain/fusion.h"

#include <algorithm>
#include <map>

#include "core/integer_math.h"
#include "graph/plain/product_types.h"

namespace dnnshim::graph::plain {
namespace {

// Enough to fill any card. It is fixed so that a sum's order, and so its bits, do not depend on the card.
constexpr std::int64_t kEnoughBlocks = 1024;

// How many units one thread reduces. More would lose digits, and fewer are all overhead.
constexpr std::int64_t kLongestChain = 256;
constexpr std::int64_t kShortestChain = 4;

constexpr int kWarp = 32;

Strides broadcasting(Strides strides, const Shape& shape) {
  for (int d = 0; d < kMaxRank; ++d) {
    if (d >= shape.rank || shape.dims[d] == 1) strides[d] = 0;
  }
  return strides;
}

class Fuser {
 public:
  Fuser(const Lowered& graph, const Places& places) : graph_(graph), places_(places) {}

  int register_of(ValueId id) {
    if (const auto known = registers_.find(id); known != registers_.end()) return known->second;
    const Value& value = graph_.values[id];
    if (value.as<Constant>() == nullptr) step.is_double = step.is_double || exceeds_float(value.type);
    const int number =
        value.as<Formula>() != nullptr && !places_[id] ? add_instruction(value) : add_source(id);
    return registers_[id] = number;
  }

  FusedStep step;

 private:
  int add_instruction(const Value& value) {
    FusedStep::Instruction instruction{*value.as<Formula>(), rounding_of(value)};
    // An operand that the formula lacks repeats the first, so that no register is read before it is set.
    for (std::size_t i = 0; i < instruction.operands.size(); ++i)
      instruction.operands[i] =
          static_cast<std::uint8_t>(register_of(value.inputs[i < value.inputs.size() ? i : 0]));
    step.is_double = step.is_double || exceeds_float(value.compute_type);
    step.instructions.at(step.instruction_count) = instruction;
    return FusedStep::kMostSources + step.instruction_count++;
  }

  static cudnnDataType_t rounding_of(const Value& value) {
    return value.type == CUDNN_DATA_FLOAT ? CUDNN_DATA_DOUBLE : value.type;
  }

  Operand scalar_of(ValueId id) const {
    if (places_[id]) return *places_[id];
    const Value& value = graph_.values[id];
    if (const Input* input = value.as<Input>()) return {.slot = input->binding, .type = value.type};
    return {.type = value.type, .scalar = value.as<Constant>()->bits};
  }

  int add_source(ValueId id) {
    using Kind = FusedStep::Source::Kind;
    const Value& value = graph_.values[id];
    FusedStep::Source& source = step.sources.at(step.source_count);
    if (const Index* index = value.as<Index>(); index != nullptr && !places_[id]) {
      source.kind = Kind::index;
      source.strides[index->axis] = 1;
    } else if (const Random* random = value.as<Random>(); random != nullptr && !places_[id]) {
      source.kind = Kind::random;
      source.strides = packed_strides(value.shape);
      step.random = *random;
      step.seed = scalar_of(value.inputs[0]);
      step.offset = scalar_of(value.inputs[1]);
    } else {
      source = {scalar_of(id)};
    }
    source.strides = broadcasting(source.strides, value.shape);
    return step.source_count++;
  }

  const Lowered& graph_;
  const Places& places_;
  std::map<ValueId, int> registers_;
};

// Threads follow the output, or in a reduction the source that has the most elements.
Strides guide_of(const FusedStep& step) {
  if (step.reduction == FusedStep::kNoReduction) return step.output.strides;
  Strides guide = packed_strides(step.shape);
  std::int64_t most = 1;
  for (int s = 0; s < step.source_count; ++s) {
    const FusedStep::Source& source = step.sources[s];
    std::int64_t elements = 1;
    for (int d = 0; d < step.shape.rank; ++d) elements *= source.strides[d] != 0 ? step.shape.dims[d] : 1;
    if (source.kind != FusedStep::Source::Kind::memory || elements <= most) continue;
    most = elements;
    for (int d = 0; d < step.shape.rank; ++d)
      guide[d] = source.strides[d] != 0 ? source.strides[d] : INT64_MAX;
  }
  return guide;
}

void merge_dimensions(FusedStep& step) {
  const std::array<int, kMaxRank> axes = axes_by_stride(step.shape, guide_of(step));
  std::vector<Strides*> all{&step.output.strides};
  for (int s = 0; s < step.source_count; ++s) all.push_back(&step.sources[s].strides);
  std::vector<Strides> merged(all.size());
  Shape shape;
  unsigned reduced = 0;
  for (int place = 0; place < step.shape.rank; ++place) {
    const int d = axes[place];
    const std::int64_t size = step.shape.dims[d];
    if (size == 1) continue;
    const unsigned is_reduced = step.reduced >> d & 1;
    bool joins = shape.rank > 0 && (reduced >> (shape.rank - 1) & 1) == is_reduced;
    for (std::size_t t = 0; joins && t < all.size(); ++t)
      joins = merged[t][shape.rank - 1] == (*all[t])[d] * size;
    if (!joins) shape.dims[shape.rank++] = 1;
    shape.dims[shape.rank - 1] *= size;
    reduced |= is_reduced << (shape.rank - 1);
    for (std::size_t t = 0; t < all.size(); ++t) merged[t][shape.rank - 1] = (*all[t])[d];
  }
  step.shape = shape.rank > 0 ? shape : shape_of({1});
  step.reduced = reduced;
  for (std::size_t t = 0; t < all.size(); ++t) *all[t] = merged[t];
}

}  // namespace

FusedStep fuse(const Lowered& graph, const Places& places, ValueId root) {
  Fuser fuser(graph, places);
  fuser.step.result = fuser.register_of(root);
  fuser.step.shape = graph.values[root].shape;
  return fuser.step;
}

FusedStep load_all(const Operand& source, const Shape& shape) {
  FusedStep step{.shape = shape, .is_double = exceeds_float(source.type), .source_count = 1};
  step.sources[0] = {source};
  return step;
}

void arrange(FusedStep& step) {
  step.is_double = step.is_double || exceeds_float(step.output.type);
  for (int d = 0; d < step.shape.rank; ++d) {
    if ((step.reduced >> d & 1) != 0) step.output.strides[d] = 0;
  }
  merge_dimensions(step);
  step.row_units = ceil_div(step.shape.dims[step.shape.rank - 1], step.lanes());
  for (int d = 0; d < step.shape.rank; ++d) {
    const std::int64_t units = d + 1 == step.shape.rank ? step.row_units : step.shape.dims[d];
    ((step.reduced >> d & 1) != 0 ? step.reduced_units : step.kept_units) *= units;
  }
  // Across the rows of a matrix, a warp's threads must still read neighbours.
  const int most = step.reduces_lanes() ? kThreads : kThreads / power_of_two(step.kept_units, 1, kWarp);
  step.group = power_of_two(ceil_div(step.reduced_units, kShortestChain), 1, most);
}

std::int64_t splits_for(const FusedStep& step) {
  const std::int64_t chain = ceil_div(step.reduced_units, step.group);
  const std::int64_t to_fill = std::min(kEnoughBlocks / step.blocks(), chain / (4 * kShortestChain));
  return std::max({to_fill, ceil_div(chain, kLongestChain), std::int64_t{1}});
}

}  // namespace dnnshim::graph::plain
