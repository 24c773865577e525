#include "ops/convolution/methods.h"

namespace dnnshim::convolution {

#define DNNSHIM_METHOD(name, ...)                    \
  namespace name {                                   \
  Demand demand(const Problem&, const DeviceFacts&); \
  }
#include "ops/convolution/methods.def"
#undef DNNSHIM_METHOD

std::span<const Method> methods() {
  static constexpr Method kMethods[] = {
#define DNNSHIM_METHOD(name, kind) {#name, name::demand, Method::Kind::kind},
#include "ops/convolution/methods.def"
#undef DNNSHIM_METHOD
  };
  return kMethods;
}

Choice choose(const Problem& problem, const DeviceFacts& facts, std::size_t workspace, std::size_t first) {
  const std::size_t last = methods().size() - 1;
  for (std::size_t method = first; method < last; ++method) {
    const Demand demand = methods()[method].demand(problem, facts);
    if (!demand) continue;
    const std::size_t asked = *demand == 0 ? 0 : *demand + kWorkspaceAlignment;
    if (asked <= workspace) return {method, asked};
  }
  return {last, 0};
}

Choice choose_unsplit(const Problem& problem, const DeviceFacts& facts, std::size_t workspace) {
  const Choice best = choose(problem, facts, workspace);
  return methods()[best.method].demand == dense_split::demand
             ? choose(problem, facts, workspace, best.method + 1)
             : best;
}

}  // namespace dnnshim::convolution
