#include "graph/plain/workspace.h"

#include <algorithm>
#include <cstring>

#include "core/data_type.h"

namespace dnnshim::graph::plain {
namespace {

template <class Visit>
void for_each_operand(Step& step, Visit visit) {
  const auto each = [&](auto& list) {
    for (Operand& operand : list) visit(operand);
  };
  if (auto* fused = std::get_if<FusedStep>(&step)) {
    each(fused->sources), visit(fused->seed), visit(fused->offset), visit(fused->output);
  } else if (auto* matmul = std::get_if<MatmulStep>(&step)) {
    each(matmul->sizes), visit(matmul->a), visit(matmul->b), visit(matmul->c);
  } else if (auto* gather = std::get_if<GatherStep>(&step)) {
    each(gather->inputs), visit(gather->output);
  } else if (auto* convolution = std::get_if<ConvolutionStep>(&step)) {
    each(convolution->tensors), visit(convolution->workspace);
  }
}

}  // namespace

void place_buffers(std::span<const std::int64_t> sizes, int bindings, Plan& plan) {
  std::vector<std::pair<std::size_t, std::size_t>> lives(sizes.size(), {SIZE_MAX, 0});
  for (std::size_t s = 0; s < plan.steps.size(); ++s) {
    for_each_operand(plan.steps[s], [&](const Operand& operand) {
      if (operand.slot >= bindings)
        lives[operand.slot - bindings] = {std::min(lives[operand.slot - bindings].first, s), s};
    });
  }
  for (std::size_t b = 0; b < lives.size(); ++b) {
    std::vector<std::pair<std::int64_t, std::int64_t>> taken;
    for (std::size_t other = 0; other < b; ++other) {
      if (lives[other].first <= lives[b].second && lives[b].first <= lives[other].second)
        taken.emplace_back(plan.buffer_offsets[other], plan.buffer_offsets[other] + sizes[other]);
    }
    std::ranges::sort(taken);
    std::int64_t offset = 0;
    for (const auto& [begin, end] : taken) {
      if (begin < offset + sizes[b]) offset = std::max(offset, end);
    }
    plan.buffer_offsets.push_back(offset);
    plan.workspace_bytes = std::max(plan.workspace_bytes, offset + sizes[b] + kBufferAlignment);
  }
}

Step bind(Step step, const Lowered& graph, const Plan& plan, std::span<void* const> addresses,
          void* workspace) {
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(workspace) % kBufferAlignment;
  for_each_operand(step, [&](Operand& operand) {
    if (operand.slot == Operand::kNoSlot) return;
    if (operand.slot >= std::ssize(addresses)) {
      operand.data =
          static_cast<std::byte*>(workspace) + skipped + plan.buffer_offsets[operand.slot - addresses.size()];
    } else if (graph.bindings[operand.slot].is_by_value) {
      std::memcpy(operand.scalar.bytes, addresses[operand.slot], facts_of(operand.type).bytes());
    } else {
      operand.data = addresses[operand.slot];
    }
  });
  return step;
}

}  // namespace dnnshim::graph::plain
