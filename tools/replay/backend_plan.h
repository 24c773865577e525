#pragma once

#include <span>
#include <vector>

#include "ops/convolution/problem.h"
#include "problems/problem.h"
#include "replay/graph_text.h"
#include "worker/library.h"

namespace dnnshim::harness {

// A graph, built in one library from its description, and the plan that runs it.
class BackendPlan {
 public:
  // Only engines that keep to `math` are used.
  BackendPlan(Library& library, const graph::Description& description, convolution::Math math);
  BackendPlan(const BackendPlan&) = delete;
  BackendPlan& operator=(const BackendPlan&) = delete;
  ~BackendPlan();

  // The indices of the engines that take the graph.
  Words engines();

  // The first engines that the heuristic suggests, with their knobs.
  Words first_choices(std::size_t most);

  // Takes the wanted engine if this library has it, and else the first of the heuristic's that builds.
  void choose(const graph::Engine& wanted);

  // Returns the first failure, the graph's or the choice's included.
  int execute(std::span<const std::int64_t> uids, std::span<void* const> addresses);

  std::int64_t workspace_bytes() const { return workspace_bytes_; }
  const EngineUsed& engine() const { return engine_; }

 private:
  using Descriptor = cudnnBackendDescriptor_t;

  // In these attributes a descriptor or a handle is its address. Null, with `failure_` set, if it is refused.
  Descriptor make(int type, const std::vector<graph::Attribute>& attributes);
  Descriptor create(int type);
  std::int64_t integer_of(Descriptor descriptor, cudnnBackendAttributeName_t name);

  Descriptor configuration_of(const graph::Engine& engine);
  std::vector<Descriptor> suggestions(cudnnBackendHeurMode_t mode);
  bool keeps_to_math(const graph::Engine& engine) const;
  bool try_plan(Descriptor configuration);

  Library& library_;
  graph::Queries queries_;
  decltype(&cudnnBackendSetAttribute) set_;
  decltype(&cudnnBackendFinalize) finalize_;
  decltype(&cudnnBackendExecute) execute_;
  convolution::Math math_;
  std::vector<Descriptor> made_;
  int failure_ = 0;
  Descriptor graph_ = nullptr;
  Descriptor plan_ = nullptr;
  std::int64_t workspace_bytes_ = 0;
  std::byte* workspace_ = nullptr;
  EngineUsed engine_;
};

}  // namespace dnnshim::harness
