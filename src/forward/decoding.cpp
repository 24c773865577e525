#include "forward/decoding.h"

#include "ops/attention/routing_policy.h"

namespace dnnshim::forward {
namespace {

struct Token {
  std::array<int, 4> sizes{};  // those that stay as the cache grows
  int keys = 0;
};

constinit thread_local Token last_token{};

// The executable's problem if it decodes, and our kernels come first for that. Otherwise null.
const attention::Problem* decoding_in(const graph::ExecutablePointer& executable, const graph::Graph& graph) {
  const auto* work = executable ? std::get_if<graph::Executable::Attention>(&executable->work) : nullptr;
  return work != nullptr && attention::is_decoding(work->fused.problem) &&
                 executable->beats_cudnn(graph.facts)
             ? &work->fused.problem
             : nullptr;
}

Token token_of(const attention::Problem& problem) {
  return {{problem.batch, problem.heads, problem.key_heads, problem.width}, problem.keys};
}

}  // namespace

void note_plan(const graph::Object& plan) {
  const attention::Problem* problem = plan.graph ? decoding_in(plan.executable, *plan.graph) : nullptr;
  last_token = problem != nullptr ? token_of(*problem) : Token{};
}

bool continues_decoding(const graph::Object& heuristic) {
  const graph::Graph& graph = *heuristic.graph;
  if (heuristic.suggestions.empty() || graph.lowered.has_dynamic_shapes ||
      heuristic.node.integer(CUDNN_ATTR_ENGINEHEUR_MODE) == CUDNN_HEUR_MODE_FALLBACK)
    return false;
  const attention::Problem* problem = decoding_in(heuristic.suggestions.front(), graph);
  return problem != nullptr && token_of(*problem).sizes == last_token.sizes &&
         problem->keys > last_token.keys && problem->keys <= last_token.keys + problem->queries;
}

}  // namespace dnnshim::forward
