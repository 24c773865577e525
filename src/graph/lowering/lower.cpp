#include <algorithm>

#include "graph/lowering/composite_attention.h"
#include "graph/lowering/operations.h"
#include "graph/schema.h"
#include "graph/tensors.h"

namespace dnnshim::graph {
namespace {

struct KnownOperation {
  int type;
  void (*lower)(Lowering&, const Node&);
};

constexpr KnownOperation kOperations[] = {
    {CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR, lower_pointwise},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, lower_convolution},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR, lower_convolution},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR, lower_convolution},
    {CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR, lower_pooling},
    {CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR, lower_pooling_gradient},
    {CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR, lower_matmul},
    {CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR, lower_reduction},
    {CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR, lower_reshape},
    {CUDNN_BACKEND_OPERATION_TRANSPOSE_DESCRIPTOR, lower_transpose},
    {CUDNN_BACKEND_OPERATION_SLICE_DESCRIPTOR, lower_slice},
    {CUDNN_BACKEND_OPERATION_CONCAT_DESCRIPTOR, lower_concatenation},
    {CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR, lower_norm_forward},
    {CUDNN_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR, lower_norm_backward},
    {CUDNN_BACKEND_OPERATION_GEN_STATS_DESCRIPTOR, lower_statistics},
    {CUDNN_BACKEND_OPERATION_RNG_DESCRIPTOR, lower_random},
    {CUDNN_BACKEND_OPERATION_PAGED_CACHE_LOAD_DESCRIPTOR, lower_paged_load},
    {CUDNN_BACKEND_OPERATION_DIAGONAL_BAND_MASK_DESCRIPTOR, lower_band_mask},
    {CUDNN_BACKEND_OPERATION_SOFTMAX_DESCRIPTOR, lower_softmax},
    {CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR, lower_attention},
};

struct Ports {
  std::vector<const Node*> reads;
  std::vector<const Node*> writes;
};

// Those of nested operations and graphs too, each node once.
void find_ports(const Description& graph, const Node& user, std::set<const Node*>& seen, Ports& ports) {
  for (const Attribute& attribute : user.attributes) {
    for (const std::int64_t number : attribute.references()) {
      const Node* node = &graph.nodes[number];
      if (node->type == CUDNN_BACKEND_TENSOR_DESCRIPTOR)
        (is_output_of(user, attribute.name) ? ports.writes : ports.reads).push_back(node);
      if (seen.insert(node).second) find_ports(graph, *node, seen, ports);
    }
  }
}

// A description may come from text, or hold what a later cuDNN accepted.
void require_known(const Description& description) {
  support(description.nodes.size() <= 16 * kMostListed, "the graph has ", description.nodes.size(),
          " descriptors");
  std::vector<int> depths;
  for (const Node& node : description.nodes) {
    support(descriptor_facts(node.type) != nullptr, "descriptor type ", node.type, " is of a later cuDNN");
    int depth = 0;
    for (const Attribute& attribute : node.attributes) {
      const AttributeFacts* facts = attribute_facts(attribute.name);
      bool is_known = facts != nullptr && facts->descriptor == node.type && facts->role != Role::address &&
                      (facts->takes.has(attribute.type) || facts->role == Role::constant) &&
                      element_count(attribute) <= (facts->role == Role::constant ? 8 : facts->most);
      for (const std::int64_t number : attribute.references()) {
        const int type = description.nodes[number].type;
        is_known = is_known && (facts->takes.part == Takes::kAnyOperation ? is_operation(type)
                                                                          : facts->takes.part == type);
        depth = std::max(depth, depths[number] + 1);
      }
      if (!is_known)
        throw Refusal{not_supported("only cuDNN understands this ", attribute_name(attribute.name))};
    }
    support(depth <= kDeepestNesting, "descriptors are nested more than ", kDeepestNesting, " deep");
    depths.push_back(depth);
  }
}

// Attention's backward pass has real tensors, carved from the frontend's workspace, that it only reads back.
// Their stated layout is not the true one where they are ragged or reordered.
void find_scratch(const std::vector<Ports>& ports, std::set<std::int64_t>& scratch) {
  for (const Ports& user : ports) {
    for (const Node* tensor : user.reads) {
      if (tensor->find(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC) != nullptr ||
          tensor->integer(CUDNN_ATTR_TENSOR_REORDERING_MODE) == CUDNN_TENSOR_REORDERING_F16x16)
        scratch.insert(uid_in(*tensor));
    }
  }
}

}  // namespace

Lowered without_unused(const Lowered& all) {
  std::vector<bool> is_needed(all.values.size());
  const auto need = [&](ValueId id) {
    if (id != kAbsent) is_needed[id] = true;
  };
  for (const Output& output : all.outputs) need(output.value), need(output.offsets);
  for (std::size_t id = all.values.size(); id-- > 0;) {
    if (is_needed[id]) std::ranges::for_each(all.values[id].inputs, need);
  }

  Lowered kept{{}, {}, all.outputs, all.has_private_state, all.norm, all.has_dynamic_shapes};
  std::vector<ValueId> new_ids(all.values.size());
  std::vector<int> new_bindings(all.bindings.size(), -1);
  const auto renumber = [&](ValueId& id) { id = id == kAbsent ? id : new_ids[id]; };
  const auto rebind = [&](int& binding) {
    if (new_bindings[binding] < 0) {
      new_bindings[binding] = static_cast<int>(kept.bindings.size());
      kept.bindings.push_back(all.bindings[binding]);
    }
    binding = new_bindings[binding];
  };
  for (std::size_t id = 0; id < all.values.size(); ++id) {
    if (!is_needed[id]) continue;
    new_ids[id] = static_cast<ValueId>(kept.values.size());
    Value& value = kept.values.emplace_back(all.values[id]);
    std::ranges::for_each(value.inputs, renumber);
    if (auto* input = std::get_if<Input>(&value.operation)) rebind(input->binding);
    if (auto* input = std::get_if<RaggedInput>(&value.operation)) rebind(input->binding);
  }
  for (Output& output : kept.outputs)
    renumber(output.value), renumber(output.offsets), rebind(output.binding);
  return kept;
}

void Lowering::lower_operation(const Node& operation) {
  try {
    // For the operations that state no compute type.
    const bool has_double = std::ranges::any_of(operation.attributes, [&](const Attribute& attribute) {
      const Node* part = description.child(operation, attribute.name);
      return part != nullptr && part->data_type(CUDNN_ATTR_TENSOR_DATA_TYPE) == CUDNN_DATA_DOUBLE;
    });
    compute_in(has_double ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT);
    const auto* known = std::ranges::find(kOperations, operation.type, &KnownOperation::type);
    support(known != std::end(kOperations), "we do not compute it");
    known->lower(*this, operation);
  } catch (const Refusal& refusal) {
    const Status& status = refusal.status;
    throw Refusal{
        {status.code(), concat(descriptor_name(operation.type), ": ", status.message()), status.source()}};
  }
}

void Lowering::lower_graph(const Node& graph) {
  const std::vector<const Node*> operations = description.children(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS);
  require(!operations.empty(), "CUDNN_ATTR_OPERATIONGRAPH_OPS is not set");
  std::vector<Ports> ports(operations.size());
  std::map<std::int64_t, std::size_t> pending_writers;
  for (std::size_t o = 0; o < operations.size(); ++o) {
    std::set<const Node*> seen;
    find_ports(description, *operations[o], seen, ports[o]);
    for (const Node* tensor : ports[o].writes)
      require(pending_writers.emplace(uid_in(*tensor), o).second,
              "CUDNN_ATTR_OPERATIONGRAPH_OPS writes tensor ", uid_in(*tensor), " twice");
  }
  if (&graph == &description.nodes.back()) attention = find_attention(description, operations);
  if (attention.is_backward) find_scratch(ports, scratch);

  // The whole order is found first, so that a cycle is reported even behind what we cannot run.
  std::vector<const Node*> order;
  for (std::vector<bool> is_done(operations.size()); order.size() < operations.size();) {
    const std::size_t before = order.size();
    for (std::size_t o = 0; o < operations.size(); ++o) {
      const bool has_nested_operations =
          operations[o]->type == CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR ||
          operations[o]->type == CUDNN_BACKEND_OPERATION_SDPA_BWD_DESCRIPTOR ||
          operations[o]->find(CUDNN_ATTR_OPERATION_REDUCTION_SUBGRAPH) != nullptr;
      const auto is_ready = [&](const Node* tensor) {
        const auto writer = pending_writers.find(uid_in(*tensor));
        return writer == pending_writers.end() || (writer->second == o && has_nested_operations);
      };
      if (is_done[o] || !std::ranges::all_of(ports[o].reads, is_ready)) continue;
      for (const Node* tensor : ports[o].writes) pending_writers.erase(uid_in(*tensor));
      is_done[o] = true;
      order.push_back(operations[o]);
    }
    if (order.size() == before)
      throw Refusal{bad_param("CUDNN_ATTR_OPERATIONGRAPH_OPS has a cycle, which tensor ",
                              pending_writers.begin()->first, " is in or behind")};
  }
  for (const Node* operation : order) lower_operation(*operation);
}

Status lower(const Description& description, Lowered& lowered) {
  try {
    require_known(description);
    Lowering lowering(description);
    lowering.lower_graph(description.nodes.back());
    support(description.nodes.back().integer(CUDNN_ATTR_OPERATIONGRAPH_IS_OVERRIDE_SHAPE_ENABLED) == 0,
            "our engines do not override shapes");
    lowering.lowered.has_dynamic_shapes =
        description.nodes.back().integer(CUDNN_ATTR_OPERATIONGRAPH_IS_DYNAMIC_SHAPE_ENABLED) != 0;
    if (lowering.attention.is_backward) require_whole_gradient(lowering);
    support(!lowering.lowered.outputs.empty(), "the graph has no output");
    lowered = without_unused(lowering.lowered);
    return {};
  } catch (const Refusal& refusal) {
    return refusal.status;
  }
}

Status check_operation(const Description& description) {
  try {
    require_known(description);
    Lowering lowering(description);
    lowering.is_check = true;
    lowering.lower_operation(description.nodes.back());
    return {};
  } catch (const Refusal& refusal) {
    return refusal.status.code() == CUDNN_STATUS_NOT_SUPPORTED ? Status{} : refusal.status;
  }
}

}  // namespace dnnshim::graph
