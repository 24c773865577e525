#include "graph/engines/executable.h"

#include <algorithm>

#include "ops/attention/routing_policy.h"
#include "ops/convolution/routing_policy.h"

namespace dnnshim::graph {

std::vector<void*> Executable::Attention::addresses_of_rest(const Lowered& graph,
                                                            std::span<void* const> addresses) const {
  std::vector<void*> found;
  for (const Binding& binding : rest.bindings)
    found.push_back(
        addresses[std::ranges::find(graph.bindings, binding.uid, &Binding::uid) - graph.bindings.begin()]);
  return found;
}

bool Executable::is_tuned() const {
  const auto* convolution = std::get_if<Convolution>(&work);
  if (convolution == nullptr) return !std::holds_alternative<plain::Plan>(work);
  return convolution::methods()[convolution->planned.choice.method].kind !=
         convolution::Method::Kind::fallback;
}

bool Executable::beats_cudnn(const DeviceFacts& facts) const {
  if (const auto* attention = std::get_if<Attention>(&work))
    return attention::beats_cudnn(attention->fused.problem, attention->fused.is_banded(),
                                  attention->plan.prefers_wgmma, facts);
  const auto* convolution = std::get_if<Convolution>(&work);
  return convolution != nullptr && convolution->fused.is_alone() &&
         convolution::beats_cudnn_in_graph(convolution->fused.problem,
                                           convolution::methods()[convolution->planned.choice.method].name,
                                           facts);
}

}  // namespace dnnshim::graph
