#include "observe/graph/shadows.h"

#include <algorithm>
#include <deque>
#include <map>
#include <string_view>
#include <unordered_map>

#include "core/fork_safe_mutex.h"
#include "observe/graph/decoders.h"

namespace dnnshim::observe::graph {
namespace {

// A program may save a plan as JSON and load it again, as XLA does. The latest are recognised.
constexpr std::size_t kSavedPlansKept = 1024;

struct Shadow {
  Node node;  // its references count in `children`
  // A program may destroy a descriptor once it has handed it to another.
  std::vector<std::shared_ptr<const Shadow>> children;
  bool is_final = false;
  bool is_whole = true;

  // Engines, heuristics, configurations and plans inherit this, and keep no attributes.
  std::shared_ptr<const Description> graph;
  std::shared_ptr<const Plan> plan;
};

struct Registry {
  std::mutex& mutex = fork_safe_mutex<Registry>();
  std::unordered_map<const void*, std::shared_ptr<Shadow>> shadows;
  std::deque<std::pair<std::size_t, std::shared_ptr<const Plan>>> saved_plans;  // by the JSON's hash

  std::shared_ptr<Shadow> find(const void* descriptor) const {
    const auto found = shadows.find(descriptor);
    return found == shadows.end() ? nullptr : found->second;
  }
};

// Never destroyed, since programs release descriptors from their own exit handlers.
Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

bool follows_the_graph(int type) {
  return type == CUDNN_BACKEND_ENGINE_DESCRIPTOR || type == CUDNN_BACKEND_ENGINECFG_DESCRIPTOR ||
         type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR || type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR;
}

// Appends the shadow after all that it refers to. Returns its number, or -1 if a part is missing.
std::int64_t flatten(const Shadow& shadow, std::map<const Shadow*, std::int64_t>& numbers,
                     Description& into) {
  if (numbers.contains(&shadow)) return numbers[&shadow];
  if (!shadow.is_whole) return -1;
  Node node = shadow.node;
  for (Attribute& attribute : node.attributes) {
    if (attribute.type != CUDNN_TYPE_BACKEND_DESCRIPTOR) continue;
    for (std::int64_t& value : attribute.values) {
      value = flatten(*shadow.children[value], numbers, into);
      if (value < 0) return -1;
    }
  }
  into.nodes.push_back(std::move(node));
  return numbers[&shadow] = std::ssize(into.nodes) - 1;
}

void finalize(Shadow& shadow) {
  shadow.is_final = true;
  if (shadow.node.type != CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR) return;
  std::map<const Shadow*, std::int64_t> numbers;
  auto description = std::make_shared<Description>();
  if (flatten(shadow, numbers, *description) >= 0) shadow.graph = std::move(description);
}

std::span<const cudnnBackendDescriptor_t> descriptors_in(int type, std::int64_t count, const void* elements) {
  if (type != CUDNN_TYPE_BACKEND_DESCRIPTOR || elements == nullptr || count < 0) return {};
  return {static_cast<const cudnnBackendDescriptor_t*>(elements), static_cast<std::size_t>(count)};
}

std::size_t hash_of_json(std::int64_t count, const void* characters) {
  const std::string_view json(static_cast<const char*>(characters), count);
  return std::hash<std::string_view>{}(json.substr(0, json.find('\0')));
}

void keep_attribute(const Registry& all, Shadow& shadow, Attribute attribute, const void* elements) {
  const auto children = descriptors_in(attribute.type, std::ssize(attribute.values), elements);
  for (std::size_t i = 0; i < children.size(); ++i) {
    // Only finished descriptors are linked, which rules out a cycle.
    const std::shared_ptr<Shadow> child = all.find(children[i]);
    if (!child || !child->is_final || shadow.is_final) {
      shadow.is_whole = false;
      return;
    }
    attribute.values[i] = std::ssize(shadow.children);
    shadow.children.push_back(child);
  }
  std::erase_if(shadow.node.attributes, [&](const Attribute& old) { return old.name == attribute.name; });
  shadow.node.attributes.push_back(std::move(attribute));
}

void notice_set(const Invocation& call) {
  const int name = call.argument<int>(1);
  const int type = call.argument<int>(2);
  const auto count = call.argument<std::int64_t>(3);
  const auto* elements = call.argument<const void*>(4);
  const auto parts = descriptors_in(type, count, elements);

  // The configuration may be gone by the time that the plan runs, so it is asked now.
  std::shared_ptr<Plan> plan;
  if (name == CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG && !parts.empty()) {
    const Queries real{DNNSHIM_REAL(call, cudnnBackendCreateDescriptor),
                       DNNSHIM_REAL(call, cudnnBackendDestroyDescriptor),
                       DNNSHIM_REAL(call, cudnnBackendGetAttribute)};
    plan = std::make_shared<Plan>();
    if (real.create && real.destroy && real.get) plan->engine = engine_of(real, parts.front());
  }

  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  const std::shared_ptr<Shadow> shadow = all.find(call.argument<const void*>(0));
  if (!shadow) return;
  if (!follows_the_graph(shadow->node.type)) {
    return keep_attribute(all, *shadow, {name, type, unpack(type, count, elements)}, elements);
  }
  for (const void* descriptor : parts) {
    if (const auto part = all.find(descriptor); part && part->graph) shadow->graph = part->graph;
  }
  if (plan) {
    plan->graph = shadow->graph;
    shadow->plan = std::move(plan);
  } else if (name == CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION && elements != nullptr && count > 0) {
    const std::size_t wanted = hash_of_json(count, elements);
    for (const auto& [hash, saved] : all.saved_plans) {
      if (hash == wanted) shadow->plan = saved;
    }
  }
}

void notice_get(const Invocation& call) {
  const int name = call.argument<int>(1);
  const auto room = call.argument<std::int64_t>(3);
  const auto* found = call.argument<const std::int64_t*>(4);
  const auto* elements = call.argument<const void*>(5);
  const std::int64_t count = found == nullptr ? room : std::min(room, *found);
  if (elements == nullptr || count <= 0) return;

  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  const std::shared_ptr<Shadow> source = all.find(call.argument<const void*>(0));
  if (!source) return;
  for (const void* descriptor : descriptors_in(call.argument<int>(2), count, elements)) {
    if (const auto filled = all.find(descriptor)) filled->graph = source->graph;
  }
  if (name == CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION && source->plan) {
    if (all.saved_plans.size() == kSavedPlansKept) all.saved_plans.pop_front();
    all.saved_plans.emplace_back(hash_of_json(count, elements), source->plan);
  }
}

}  // namespace

void notice(const Invocation& invocation) {
  const std::string_view function = invocation.function;
  if (function == "cudnnBackendSetAttribute") return notice_set(invocation);
  if (function == "cudnnBackendGetAttribute") return notice_get(invocation);

  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  if (function == "cudnnBackendCreateDescriptor") {
    auto shadow = std::make_shared<Shadow>();
    shadow->node.type = invocation.argument<int>(0);
    all.shadows[*invocation.argument<const cudnnBackendDescriptor_t*>(1)] = std::move(shadow);
  } else if (function == "cudnnBackendDestroyDescriptor") {
    all.shadows.erase(invocation.argument<const void*>(0));
  } else if (const std::shared_ptr<Shadow> shadow = all.find(invocation.argument<const void*>(0))) {
    if (function == "cudnnBackendFinalize") return finalize(*shadow);
    // Initialised again. Descriptors that refer to it keep what it was.
    auto fresh = std::make_shared<Shadow>();
    fresh->node.type = shadow->node.type;
    all.shadows[invocation.argument<const void*>(0)] = std::move(fresh);
  }
}

std::shared_ptr<const Plan> find_plan(cudnnBackendDescriptor_t plan) {
  const std::lock_guard lock(registry().mutex);
  const std::shared_ptr<Shadow> shadow = registry().find(plan);
  return shadow ? shadow->plan : nullptr;
}

std::optional<Node> find_variant_pack(cudnnBackendDescriptor_t pack) {
  const std::lock_guard lock(registry().mutex);
  const std::shared_ptr<Shadow> shadow = registry().find(pack);
  if (!shadow || shadow->node.type != CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR) return std::nullopt;
  return shadow->node;
}

std::size_t shadow_count() {
  const std::lock_guard lock(registry().mutex);
  return registry().shadows.size();
}

}  // namespace dnnshim::observe::graph
