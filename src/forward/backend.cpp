#include "forward/backend.h"

#include <algorithm>
#include <deque>

#include "core/fork_safe_mutex.h"
#include "forward/backend_twin.h"
#include "forward/decoding.h"
#include "forward/real_function.h"
#include "graph/descriptors/plan_json.h"
#include "graph/schema.h"

namespace dnnshim::forward {
namespace {

using graph::Object;

constexpr std::size_t kSavedPlansKept = 1024;

struct SavedPlan {
  std::size_t json_hash;
  std::shared_ptr<const graph::Graph> graph;
  graph::Engine engine;
};

// Never destroyed, since programs release descriptors from their own exit handlers.
std::deque<SavedPlan>& saved_plans() {
  static auto* const plans = new std::deque<SavedPlan>;
  return *plans;
}

std::size_t hash_of_json(std::string_view json) {
  return std::hash<std::string_view>{}(json.substr(0, json.find('\0')));
}

bool has_real_library() { return real_library_if_available() != nullptr; }
bool is_declined(const Status& status) { return status.source() == Status::Source::declined; }
Status settled(const Status& status) {
  return is_declined(status) ? Status(status.code(), status.message()) : status;
}

// Where we decline, the real library has the last word.
template <class Ask>
Status or_else_real(const Status& ours, Ask ask) {
  if (!is_declined(ours) || !has_real_library()) return settled(ours);
  const Status real = ask();
  return is_declined(real) ? settled(ours) : real;
}

Status finalize_graph(Object& object) {
  auto made = std::make_shared<graph::Graph>();
  const Status ours = graph::make_graph(object, *made);
  const Handle* handle = object.handle(CUDNN_ATTR_OPERATIONGRAPH_HANDLE);
  const bool asks_real =
      (handle == nullptr || handle->settings.forwarding.why_off == nullptr) && has_real_library();
  if (asks_real && made->refusal.ok()) {
    // Both passes must draw one mask, so a refusal of either must not change who computes it.
    if (made->lowered.has_private_state)
      made->refusal = not_supported("its dropout mask or pooling index must be the real cuDNN's");
    if (handle == nullptr)
      made->refusal = not_supported("it has no handle to say which card our engines would run on");
  }
  const Status real = asks_real ? finalize_twin(object) : leave_to_real();
  made->has_twin = real.ok();
  if (!real.ok()) {
    DNNSHIM_TRY(is_declined(real) ? settled(ours) : made->refusal.ok() ? Status{} : real);
    object.twin.reset();
  }
  object.graph = std::move(made);
  return {};
}

// The twin now holds what it needs, as it would if the program had destroyed the parts.
Status hand_over(Object& object, const Object* source) {
  DNNSHIM_TRY(settled(finalize_twin(object)));
  if (source != nullptr) object.graph = source->graph;
  object.is_real = true;
  object.node.attributes = {};
  // A program cannot keep a copy alive, should the twin point to it.
  std::erase_if(object.parts, [](const auto& part) { return part->is_final; });
  return {};
}

Status finalize_real_plan(Object& plan, const Object* configuration, bool is_observed) {
  if (is_observed && configuration != nullptr) {
    const graph::Queries real{DNNSHIM_REAL_FUNCTION(cudnnBackendCreateDescriptor).if_loaded(),
                              DNNSHIM_REAL_FUNCTION(cudnnBackendDestroyDescriptor).if_loaded(),
                              DNNSHIM_REAL_FUNCTION(cudnnBackendGetAttribute).if_loaded()};
    if (real.create && real.destroy && real.get)
      plan.engine = graph::engine_of(real, configuration->twin.get());
  } else if (is_observed) {
    const std::size_t wanted = hash_of_json(plan.text(CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION));
    const std::scoped_lock lock(fork_safe_mutex<SavedPlan>());
    for (const SavedPlan& saved : saved_plans()) {
      if (saved.json_hash == wanted) plan.graph = saved.graph, plan.engine = saved.engine;
    }
  }
  return hand_over(plan, configuration);
}

// Whether the real library has an engine for the heuristic's graph. Neither of these modes lists them all.
bool has_real_engine(const Object& heuristic) {
  return std::ranges::any_of(std::array{CUDNN_HEUR_MODE_FALLBACK, CUDNN_HEUR_MODE_A}, [&](auto mode) {
    Object other(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    other.parts = heuristic.parts;
    other.node = heuristic.node;
    graph::keep_setting(other, {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode});
    graph::Descriptor blank{std::make_shared<Object>(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR)};
    void* address = &blank;
    std::int64_t count = 0;
    const graph::Query first{CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count,
                             &address};
    return finalize_twin(other).ok() && get_from_twin(other, first).ok() && count > 0;
  });
}

Status finalize_heuristic(Object& heuristic) {
  DNNSHIM_TRY(graph::finalize(heuristic));
  const graph::Graph& graph = *heuristic.graph;
  if (graph.has_twin && !continues_decoding(heuristic)) {
    Status real = settled(finalize_twin(heuristic));
    if (real.ok() || !graph.refusal.ok() || has_real_engine(heuristic)) return real;
    heuristic.suggestions = graph::suggest(graph.lowered, graph.facts);
  }
  heuristic.twin.reset();
  return {};
}

Status finalize_by_owner(Object& object, bool is_observed) {
  const auto has_twin = [](const Object* graph) {
    return graph != nullptr && (graph->is_real || (graph->graph != nullptr && graph->graph->has_twin));
  };
  switch (object.node.type) {
    case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR: return finalize_graph(object);
    case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR: {
      // The graph of a plan that the real library loaded is not known to us.
      const Object* graph = object.part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH);
      return graph != nullptr && graph->is_real ? hand_over(object, graph) : finalize_heuristic(object);
    }
    case CUDNN_BACKEND_ENGINE_DESCRIPTOR: {
      const Object* graph = object.part(CUDNN_ATTR_ENGINE_OPERATION_GRAPH);
      if (has_twin(graph) && object.node.integer(CUDNN_ATTR_ENGINE_GLOBAL_INDEX) < graph::kFirstEngine)
        return hand_over(object, graph);
      break;
    }
    case CUDNN_BACKEND_ENGINECFG_DESCRIPTOR: {
      const Object* engine = object.part(CUDNN_ATTR_ENGINECFG_ENGINE);
      if (engine != nullptr && engine->is_real) return hand_over(object, engine);
      break;
    }
    case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR: {
      const Object* configuration = object.part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
      const std::string json = object.text(CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION);
      if (json.empty() ? configuration != nullptr && configuration->is_real
                       : !graph::is_our_plan_json(json) && has_real_library())
        return finalize_real_plan(object, configuration, is_observed);
      break;
    }
    case CUDNN_BACKEND_KERNEL_CACHE_DESCRIPTOR: {
      const Object* graph = object.part(CUDNN_ATTR_KERNEL_CACHE_OPERATION_GRAPH);
      if (graph != nullptr ? has_twin(graph) : has_real_library()) return hand_over(object, nullptr);
      break;
    }
    case CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR:
      if (has_real_library()) return hand_over(object, nullptr);
      break;
    default:
      // A twin that exists already has an attribute that only the real library understands.
      if (object.twin != nullptr) return settled(finalize_twin(object));
  }
  return or_else_real(graph::finalize(object), [&] { return finalize_twin(object); });
}

// Our best engine where it was measured to win, cuDNN's engines, and then our tuned ones for an autotuner to
// try. The rest of ours would only displace a better engine from another mode, so they are listed where cuDNN
// has none.
Status list_both(const Object& heuristic, const graph::Query& query) {
  const graph::Graph& graph = *heuristic.graph;
  if (!graph.refusal.ok()) return settled(get_from_twin(heuristic, query));
  std::int64_t count = 0;
  const Status real =
      settled(get_from_twin(heuristic, {query.name, query.type, query.room, &count, query.elements}));
  if (!real.ok() || count <= 0) {
    if (!has_real_engine(heuristic))
      return graph::list_engines(heuristic, graph::suggest(graph.lowered, graph.facts), query);
    return real.ok() ? graph::list_engines(heuristic, {}, query) : real;
  }
  std::vector<graph::ExecutablePointer> ours = heuristic.suggestions;
  if (query.elements == nullptr || query.room == 0) {
    // cuDNN may count engines that it then does not give, so a count leaves room for all of ours.
    if (query.count != nullptr)
      *query.count = count + static_cast<std::int64_t>(std::max(ours.size(), graph::kPlainEngines));
    return {};
  }
  // Before 9.21 dynamic shapes alone announce that an execution may override them, which ours cannot.
  std::erase_if(ours, [&](const graph::ExecutablePointer& executable) {
    return graph.lowered.has_dynamic_shapes || !executable->is_tuned();
  });
  const bool leads = !ours.empty() && ours.front()->beats_cudnn(graph.facts) &&
                     heuristic.node.integer(CUDNN_ATTR_ENGINEHEUR_MODE) != CUDNN_HEUR_MODE_FALLBACK;
  // The first of ours goes behind cuDNN's, or in place of its last, and is then moved to the front.
  const std::int64_t place = std::min(count, leads ? query.room - 1 : query.room);
  DNNSHIM_TRY(graph::list_engines(heuristic, ours, query, place));
  for (std::int64_t at = leads ? place : 0; at > 0; --at) {
    void* const* descriptors = static_cast<void**>(query.elements);
    std::swap(graph::descriptor_at(descriptors[at]), graph::descriptor_at(descriptors[at - 1]));
  }
  return {};
}

}  // namespace

Status create_descriptor(int type, graph::Descriptor& descriptor) {
  auto object = std::make_shared<Object>(type);
  if (graph::descriptor_facts(type) == nullptr) {
    // cuDNN's status for this is that of a failed allocation.
    const Status unknown{CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED,
                         concat("there is no descriptor type ", type), Status::Source::declined};
    cudnnBackendDescriptor_t twin = nullptr;
    DNNSHIM_TRY(or_else_real(unknown, [&] { return to_twin(*object, twin); }));
  }
  descriptor.object = std::move(object);
  return {};
}

Status set_attribute(Object& object, const graph::Setting& setting) {
  DNNSHIM_TRY(graph::check_parts(object, setting));
  if (object.is_real) return settled(set_on_twin(object, setting));
  const Status ours = graph::check_setting(object, setting);
  if (!ours.ok()) {
    const bool had_twin = object.twin != nullptr;
    const Status status = or_else_real(ours, [&] { return set_on_twin(object, setting); });
    if (!status.ok() && !had_twin) object.twin.reset();
    DNNSHIM_TRY(status);
  } else if (object.twin != nullptr ||
             (graph::attribute_facts(setting.name)->role == graph::Role::address && has_real_library())) {
    // What an address points to may be gone by the time that a twin is needed.
    DNNSHIM_TRY(settled(set_on_twin(object, setting)));
  }
  graph::keep_setting(object, setting);
  return {};
}

Status get_attribute(const Object& object, const graph::Query& query) {
  if (query.room < 0 || (query.count == nullptr && query.elements == nullptr))
    return bad_param(graph::attribute_name(query.name), " is asked for ", query.room,
                     " elements, or with neither a count nor an array");
  if (object.is_real) return settled(get_from_twin(object, query));
  const bool has_twin =
      object.is_final && object.graph != nullptr && object.executable == nullptr && object.twin != nullptr;
  if (has_twin && object.node.type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR &&
      query.name == CUDNN_ATTR_ENGINEHEUR_RESULTS && query.type == CUDNN_TYPE_BACKEND_DESCRIPTOR)
    return list_both(object, query);
  const bool counts_ours =
      query.name == CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT && has_twin && object.graph->refusal.ok();
  const graph::AttributeFacts* facts = graph::attribute_facts(query.name);
  if (has_twin && !counts_ours && (facts == nullptr || facts->role == graph::Role::result))
    return settled(get_from_twin(object, query));

  const Status ours = graph::get_attribute(object, query);
  // Without a twin, what belongs to a graph is ours alone. Its handle may be gone, too.
  if (object.graph != nullptr && !has_twin) return settled(ours);
  const bool keeps_twin = object.is_final || object.twin != nullptr;
  Status status = or_else_real(ours, [&] { return get_from_twin(object, query); });
  if (!keeps_twin) object.twin.reset();
  return status;
}

Status finalize(Object& object, bool is_observed) {
  if (object.is_real) return settled(finalize_twin(object));
  if (object.is_filled) return {};
  if (object.is_final)
    return bad_param("the ", graph::descriptor_name(object.node.type), " is finalised already");
  const bool had_twin = object.twin != nullptr;
  Status status = finalize_by_owner(object, is_observed);
  object.is_final = status.ok();
  if (!status.ok()) object.executable = nullptr;
  if (object.node.type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) note_plan(object);
  // A program may correct an attribute and try again, perhaps with an engine of ours.
  if (status.ok() ? object.executable != nullptr : !had_twin) object.twin.reset();
  return status;
}

void remember_saved_plan(const Object& plan, std::string_view json) {
  const std::scoped_lock lock(fork_safe_mutex<SavedPlan>());
  if (saved_plans().size() == kSavedPlansKept) saved_plans().pop_front();
  saved_plans().push_back({hash_of_json(json), plan.graph, plan.engine});
}

}  // namespace dnnshim::forward
