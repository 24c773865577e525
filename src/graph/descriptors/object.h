#pragma once

#include <memory>
#include <mutex>

#include "graph/engines/engines.h"

// Our backend descriptors. Nothing here calls the real cuDNN: src/forward gives an object its twin.
namespace dnnshim::graph {

// A finalised operation graph. Engines and plans share it, so they outlive its descriptor.
struct Graph {
  Description description;
  Lowered lowered;
  Status refusal;  // why we have no engine for it
  DeviceFacts facts = kHopperFacts;
  bool has_twin = false;  // whether the real cuDNN offers its engines too
};

// It changes only until it is finalised. After that, descriptors that are given it share it; before, they
// take a copy, as in cuDNN.
struct Object {
  explicit Object(int type) : node{type, {}} {}

  Node node;  // its references count in `parts`
  std::vector<std::shared_ptr<const Object>> parts;
  int depth = 0;
  bool is_final = false;
  bool is_filled = false;  // by a query, which a program may still finalise
  bool is_real = false;    // the twin answers for it

  std::shared_ptr<const Graph> graph;
  ExecutablePointer executable;                // of our engine, configuration or plan
  std::vector<ExecutablePointer> suggestions;  // of a heuristic; beside a twin, only fused engines
  Engine engine;                               // of a plan; of a real one, only while it is observed

  mutable std::mutex twin_mutex;
  mutable std::shared_ptr<void> twin;

  // What the observers make of a plan, at its first execution.
  mutable std::once_flag observed;
  mutable std::shared_ptr<const void> observation;

  // Null if the attribute names none.
  const Object* part(int name) const;
  const Handle* handle(int name) const;
  std::string text(int name) const;
};

// What a cudnnBackendDescriptor_t points to.
struct Descriptor {
  std::shared_ptr<Object> object;
};

inline Descriptor& descriptor_at(const void* address) {
  return *static_cast<Descriptor*>(const_cast<void*>(address));
}

// The arguments of cudnnBackendSetAttribute and cudnnBackendGetAttribute.
struct Setting {
  int name;
  int type;
  std::int64_t count;
  const void* elements;
};

struct Query {
  int name;
  int type;
  std::int64_t room;
  std::int64_t* count;
  void* elements;
};

// Each failure below is declined where a later cuDNN, or a more lenient one, might take the call.

// In attributes.cpp. `check_parts` is what must hold before even the real cuDNN is asked.
Status check_parts(const Object& object, const Setting& setting);
Status check_setting(const Object& object, const Setting& setting);
const Attribute& keep_setting(Object& object, const Setting& setting);
Status get_attribute(const Object& object, const Query& query);

// Fills the query's descriptors from `first` on with configurations, and counts them too.
Status list_engines(const Object& heuristic, std::span<const ExecutablePointer> engines, const Query& query,
                    std::int64_t first = 0);

// Checks only the descriptors that the query will fill. A negative type allows any.
Status check_blanks(const Query& query, int type, std::int64_t filled);

// In finalize.cpp. These leave `is_final` to the caller. A graph that we cannot run is no failure.
Status finalize(Object& object);
Status make_graph(const Object& operation_graph, Graph& graph);

// In execute.cpp.
Status check_execution(const Handle* handle, const void* plan, const void* variant_pack);
Status execute(const Handle& handle, const Object& plan, const Object& variant_pack);
Status check_overrides(const Object& variant_pack);

// Null if the pack does not list the uid.
const std::int64_t* address_in(const Node& variant_pack, std::int64_t uid);

}  // namespace dnnshim::graph
