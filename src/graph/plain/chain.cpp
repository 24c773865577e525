#include "graph/plain/chain.h"

#include <algorithm>
#include <climits>
#include <utility>

#include "core/data_type.h"
#include "core/gpu_sizes.h"

namespace dnnshim::graph::plain {
namespace {

using Kind = Chain::Kind;

std::optional<Kind> kind_of(cudnnDataType_t type) {
  if (type == CUDNN_DATA_HALF) return Kind::f16;
  if (type == CUDNN_DATA_BFLOAT16) return Kind::bf16;
  return type == CUDNN_DATA_FLOAT ? std::optional(Kind::f32) : std::nullopt;
}

int rows_of(Kind kind) { return kind == Kind::uniform ? 1 : Chain::kUnits * (kind == Kind::f32 ? 2 : 1); }

std::optional<Chain::Tensor> tensor_of(const Operand& operand, const Shape& shape) {
  if (operand.data == nullptr)
    return Chain::Tensor{{Kind::uniform}, nullptr, {}, operand.type, operand.load<float>(0)};
  const std::optional<Kind> kind = kind_of(operand.type);
  const std::int64_t step = operand.strides[shape.rank - 1];
  if (!kind || (step != 0 && step != 1)) return std::nullopt;
  const int bytes = facts_of(operand.type).bytes();
  const int alignment = step == 0 ? bytes : kVectorBytes;
  Chain::Tensor tensor{{step == 0 ? Kind::uniform : *kind},
                       static_cast<char*>(operand.data) + operand.first * bytes,
                       {},
                       operand.type};
  for (int d = 0; d < shape.rank; ++d) {
    const std::int64_t stride = operand.strides[shape.rank - 1 - d] * bytes * (d == 0 ? Chain::kUnit : 1);
    if (stride < 0 || stride > INT_MAX || stride % alignment != 0) return std::nullopt;
    tensor.strides[d] = static_cast<int>(stride);
    tensor.is_read_again = tensor.is_read_again || stride == 0 || kind == Kind::f32;
  }
  return is_aligned(tensor.data, alignment) ? std::optional(tensor) : std::nullopt;
}

// Gives an earlier result its rows when it is first needed.
Chain::Register register_of(Chain& chain, int number, int reader) {
  if (number < FusedStep::kMostSources) return chain.sources[number];
  if (number == FusedStep::kMostSources + reader - 1) return {};
  Chain::Register& saved = chain.instructions[number - FusedStep::kMostSources].saved;
  if (saved.kind == Kind::last)
    saved = {Kind::f32, std::exchange(chain.rows, chain.rows + rows_of(Kind::f32))};
  return saved;
}

}  // namespace

std::optional<Chain> as_chain(const FusedStep& step) {
  const Shape& shape = step.shape;
  if (step.reduction != FusedStep::kNoReduction || step.is_double || shape.rank > Chain::kRank ||
      shape.dims[shape.rank - 1] % Chain::kUnit != 0 || step.kept_units > INT_MAX / 2 ||
      step.result != FusedStep::kMostSources + step.instruction_count - 1 || step.instruction_count == 0)
    return std::nullopt;
  const std::optional<Chain::Tensor> output = tensor_of(step.output, shape);
  if (!output || output->kind == Kind::uniform) return std::nullopt;
  Chain chain{.units = static_cast<int>(step.kept_units),
              .rank = shape.rank,
              .source_count = step.source_count,
              .instruction_count = step.instruction_count,
              .output = *output};
  for (int d = 0; d + 1 < shape.rank; ++d)
    chain.sizes[d] = FastDivmod(static_cast<int>(d == 0 ? step.row_units : shape.dims[shape.rank - 1 - d]));
  for (int s = 0; s < step.source_count; ++s) {
    const std::optional<Chain::Tensor> source = tensor_of(step.sources[s], shape);
    if (!source || step.sources[s].kind != FusedStep::Source::Kind::memory) return std::nullopt;
    chain.sources[s] = *source;
    chain.sources[s].row = std::exchange(chain.rows, chain.rows + rows_of(source->kind));
  }
  for (int i = 0; i < step.instruction_count; ++i) {
    const auto& [formula, rounding, operands] = step.instructions[i];
    if (formula.mode == CUDNN_POINTWISE_BINARY_SELECT) return std::nullopt;
    // The store rounds the last result.
    const bool is_stored = i + 1 == step.instruction_count && rounding == step.output.type;
    chain.instructions[i] = {formula,
                             is_stored ? CUDNN_DATA_DOUBLE : rounding,
                             register_of(chain, operands[0], i),
                             register_of(chain, operands[1], i),
                             operand_count(formula.mode) != 1,
                             {}};
  }
  constexpr int kMostSharedBytes = 64 << 10;  // which every card has
  return chain.shared_bytes() <= kMostSharedBytes ? std::optional(chain) : std::nullopt;
}

}  // namespace dnnshim::graph::plain
