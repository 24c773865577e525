#include "graph/engines/engines.h"

#include <algorithm>

#include "core/environment.h"
#include "ops/attention/hopper/plan.h"
#include "ops/attention/routing_policy.h"
#include "ops/convolution/precision.h"

namespace dnnshim::graph {
namespace {

// Engines come in pairs, of which the second may cut f32 to TF32, or for attention uses WGMMA. Each
// convolution method has a pair.
constexpr std::size_t kPlainPair = 0;
constexpr std::size_t kAttentionPair = 1;
constexpr std::size_t kNormPair = 2;
constexpr std::size_t kFirstConvolutionPair = 3;

constexpr std::int64_t index_of(std::size_t pair, bool allows_tf32) {
  return kFirstEngine + 2 * static_cast<std::int64_t>(pair) + (allows_tf32 ? 1 : 0);
}

// A norm has no second engine, so attention with unordered dQ takes that index.
constexpr std::int64_t kUnorderedAttention = index_of(kNormPair, true);

bool may_use_tf32(const convolution::Problem& problem) {
  return !is_tf32_forbidden() && !convolution::keeps_true_f32(problem);
}

// Clients drop engines with this note where f32 must stay f32.
Engine engine_with(std::int64_t index, bool has_tensor_cores) {
  Engine engine{index, {}, {CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP}};
  if (has_tensor_cores) engine.notes.push_back(CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
  return engine;
}

ExecutablePointer prepare_plain(const Lowered& graph, const DeviceFacts& facts, bool allows_tf32) {
  const auto gains = [&](const Value& value) {
    const auto is_f32 = [&](ValueId id) {
      return id != kAbsent && graph.values[id].type == CUDNN_DATA_FLOAT;
    };
    return value.as<Convolve>() != nullptr && std::ranges::any_of(value.inputs, is_f32) &&
           may_use_tf32(value.as<Convolve>()->problem);
  };
  if (allows_tf32 && std::ranges::none_of(graph.values, gains)) return nullptr;
  plain::Plan plan = plain::make_plan(graph, facts, allows_tf32);
  // Products of narrower types are exact on tensor cores, so the exact engine needs no note.
  return std::make_shared<Executable>(Executable{engine_with(index_of(kPlainPair, allows_tf32), allows_tf32),
                                                 plan.workspace_bytes, std::move(plan)});
}

// The best method from `first` on.
ExecutablePointer prepare_convolution(const FusedConvolution& fused, const DeviceFacts& facts,
                                      std::size_t first, bool allows_tf32) {
  const bool is_f32 = fused.problem.type == ElementType::f32;
  if (allows_tf32 && !(is_f32 && may_use_tf32(fused.problem))) return nullptr;
  const PlannedConvolution planned =
      plan_convolution(allows_tf32 ? fused.problem : convolution::in_true_f32(fused.problem), facts, first);
  const bool has_tensor_cores = convolution::methods()[planned.choice.method].has_tensor_cores();
  if (allows_tf32 && !has_tensor_cores) return nullptr;
  return std::make_shared<Executable>(Executable{
      engine_with(index_of(kFirstConvolutionPair + planned.choice.method, allows_tf32), has_tensor_cores),
      static_cast<std::int64_t>(planned.choice.workspace), Executable::Convolution{fused, planned}});
}

ExecutablePointer prepare_attention(const Lowered& graph, const DeviceFacts& facts, bool uses_wgmma) {
  std::optional<FusedAttention> fused = match_attention(graph);
  std::optional<attention::Plan> plan = fused ? attention::make_plan(fused->problem, facts) : std::nullopt;
  if (!plan || (uses_wgmma && !attention::hopper::takes_part_in(fused->problem, *plan, facts)))
    return nullptr;
  plan->prefers_wgmma = uses_wgmma;
  Executable::Attention work{std::move(*fused), std::move(*plan), {}, {}};
  if (!work.fused.other_outputs.empty()) {
    work.rest = without_unused({graph.bindings, graph.values, work.fused.other_outputs});
    work.rest_plan = plain::make_plan(work.rest, facts, false);
  }
  // The fused kernels and the rest run in turn, so they share the workspace.
  const std::int64_t workspace_bytes = std::max(work.plan.workspace_bytes, work.rest_plan.workspace_bytes);
  return std::make_shared<Executable>(
      Executable{engine_with(index_of(kAttentionPair, uses_wgmma), true), workspace_bytes, std::move(work)});
}

// Under this variable the frontend keeps the sums of dQ even when it is asked for repeatable bits.
bool permits_any_order(const FusedAttention& fused) {
  return fused.has_dq_sums && read_variable("CUDNN_FRONTEND_ATTN_DP_WORKSPACE_LIMIT").empty();
}

// The variant of the WGMMA engine that adds up dQ in any order. Null if there is none.
ExecutablePointer with_unordered_dq(const ExecutablePointer& ordered, const DeviceFacts& facts) {
  const auto* given = ordered ? std::get_if<Executable::Attention>(&ordered->work) : nullptr;
  if (given == nullptr || !given->plan.prefers_wgmma) return nullptr;
  Executable::Attention work = *given;
  if (!attention::hopper::add_unordered_steps(work.fused.problem, work.plan, facts)) return nullptr;
  Engine engine = engine_with(kUnorderedAttention, true);
  engine.notes.push_back(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC);
  const std::int64_t workspace_bytes = std::max(work.plan.workspace_bytes, ordered->workspace_bytes);
  return std::make_shared<Executable>(Executable{engine, workspace_bytes, std::move(work)});
}

ExecutablePointer prepare_norm(const Lowered& graph, const DeviceFacts& facts) {
  const Engine engine = engine_with(index_of(kNormPair, false), false);
  if (const std::optional<LayerNorm> norm = match_layer_norm(graph, facts))
    return std::make_shared<Executable>(Executable{engine, norm->plan.workspace_bytes, *norm});
  const std::optional<BatchNorm> norm = match_batch_norm(graph);
  return norm ? std::make_shared<Executable>(Executable{engine, 0, *norm}) : nullptr;
}

// No graph has more than one of these.
ExecutablePointer prepare_attention_or_norm(const Lowered& graph, const DeviceFacts& facts) {
  if (graph.norm) return prepare_norm(graph, facts);
  const ExecutablePointer on_wgmma = prepare_attention(graph, facts, true);
  return on_wgmma ? on_wgmma : prepare_attention(graph, facts, false);
}

// XLA without autotuning runs engine 0 with no workspace, and points to other tensors' memory in its place.
void drop_workspace_of_convolution(const Lowered& graph, const DeviceFacts& facts, Executable& executable) {
  if (auto* work = std::get_if<Executable::Convolution>(&executable.work)) {
    convolution::Choice& choice = work->planned.choice;
    if (choice.workspace == 0) return;
    const bool is_last = choice.method + 1 == convolution::methods().size();
    choice = convolution::choose(work->planned.problem, facts, 0, choice.method);
    choice.may_borrow = facts.has_scratch && !is_last;
  }
  const auto convolves = [](const Value& value) { return value.as<Convolve>() != nullptr; };
  if (std::ranges::any_of(graph.values, convolves)) executable.workspace_bytes = 0;
}

}  // namespace

std::int64_t engine_count() { return index_of(kFirstConvolutionPair + convolution::methods().size(), false); }

ExecutablePointer prepare(const Lowered& graph, const DeviceFacts& facts, std::int64_t index) {
  if (index == 0) {
    const std::optional<FusedConvolution> fused = match_convolution(graph);
    ExecutablePointer found =
        fused ? prepare_convolution(*fused, facts, 0, false) : prepare_attention_or_norm(graph, facts);
    auto best = std::make_shared<Executable>(*(found ? found : prepare_plain(graph, facts, false)));
    best->engine.index = 0;
    drop_workspace_of_convolution(graph, facts, *best);
    return best;
  }
  if (index < kFirstEngine || index >= engine_count()) return nullptr;
  const std::size_t pair = (index - kFirstEngine) / 2;
  const bool allows_tf32 = index % 2 != 0;
  if (pair == kPlainPair) return prepare_plain(graph, facts, allows_tf32);
  if (pair == kAttentionPair) return prepare_attention(graph, facts, index % 2 != 0);
  if (index == kUnorderedAttention) return with_unordered_dq(prepare_attention(graph, facts, true), facts);
  if (pair == kNormPair) return prepare_norm(graph, facts);
  const std::optional<FusedConvolution> fused = match_convolution(graph);
  ExecutablePointer executable =
      fused ? prepare_convolution(*fused, facts, pair - kFirstConvolutionPair, allows_tf32) : nullptr;
  return executable && executable->engine.index == index ? executable : nullptr;
}

std::vector<ExecutablePointer> suggest_fused(const Lowered& graph, const DeviceFacts& facts) {
  if (const ExecutablePointer ordered = prepare_attention_or_norm(graph, facts)) {
    const auto* work = std::get_if<Executable::Attention>(&ordered->work);
    if (work != nullptr && permits_any_order(work->fused) &&
        attention::gains_from_any_order(work->fused.problem)) {
      if (const ExecutablePointer unordered = with_unordered_dq(ordered, facts)) return {unordered, ordered};
    }
    return {ordered};
  }
  std::vector<ExecutablePointer> list;
  const std::optional<FusedConvolution> fused = match_convolution(graph);
  for (const bool allows_tf32 : {true, false}) {
    for (std::size_t first = 0; fused && first < convolution::methods().size(); ++first) {
      ExecutablePointer next = prepare_convolution(*fused, facts, first, allows_tf32);
      if (next == nullptr) continue;
      first = std::get<Executable::Convolution>(next->work).planned.choice.method;
      list.push_back(std::move(next));
    }
  }
  // Methods are listed best first.
  std::ranges::sort(list, {}, [](const ExecutablePointer& executable) { return executable->engine.index; });
  return list;
}

std::vector<ExecutablePointer> suggest(const Lowered& graph, const DeviceFacts& facts) {
  std::vector<ExecutablePointer> list = suggest_fused(graph, facts);
  if (list.empty()) list = {prepare_plain(graph, facts, true), prepare_plain(graph, facts, false)};
  std::erase(list, nullptr);
  return list;
}

}  // namespace dnnshim::graph
