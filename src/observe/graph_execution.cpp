#include "observe/graph_execution.h"

#include <algorithm>
#include <bit>

#include "core/text.h"
#include "graph/descriptors/object.h"
#include "graph/names.h"
#include "graph/tensors.h"
#include "graph/text.h"
#include "graph/vocabulary.h"
#include "observe/plain_convolution.h"
#include "ops/convolution/fields.h"

namespace dnnshim::observe {
namespace {

using namespace graph;

// What every execution of a plan has in common.
struct PlanText {
  Call call;                          // without addresses
  Integers uids;                      // of the call's tensors
  std::vector<GraphTensor> recorded;  // those whose values are part of the problem
};

// Enough for the sequence lengths and offsets of a large batch, and the page table of a small one.
constexpr std::int64_t kMostRecordedIntegers = 4096;

bool values_are_recorded(const GraphTensor& tensor) {
  if (!tensor.is_read || !has_plain_values(tensor.type) || tensor.bytes() == 0) return false;
  const bool is_index = !is_floating(tensor.type) && element_bytes(tensor.type) >= 4;
  return tensor.is_by_value || tensor.span() <= (is_index ? kMostRecordedIntegers : 1);
}

// A scale or a window on the host is cheap to read, and tells problems apart. A seed, which has 64 bits,
// would make every call a new problem.
bool is_scalar(const GraphTensor& tensor) { return tensor.is_by_value && tensor.type != CUDNN_DATA_INT64; }

PlanText text_of(const Description& graph, const Lowered& lowered, const Engine& engine) {
  PlanText text;
  if (describe_plain_convolution(graph, engine, text.call, text.uids)) return text;

  const std::vector<GraphTensor> tensors = tensors_of(graph);
  const Names names(graph, lowered);
  for (const GraphTensor& tensor : tensors) {
    if (values_are_recorded(tensor)) text.recorded.push_back(tensor);
    if (tensor.is_by_value) continue;
    text.call.tensors.push_back({tensor, names.of(tensor), nullptr, tensor.is_read, tensor.is_written,
                                 tensor.has_gaps || tensor.vector_count != 1});
    text.uids.push_back(tensor.uid);
    // A later release may recognise other graphs, and must still find these files.
    if (names.by_uid.contains(tensor.uid)) text.call.file_names[names.of(tensor)] = tensor.name();
  }
  Call& call = text.call;
  call.operation = "graph";
  call.fields = " operations=" + names.operations;
  const GraphTensor* main = main_tensor(tensors);
  if (main != nullptr) {
    call.fields +=
        concat(" type=", word_for(data_type_words(), main->type), " dims=", joined(main->stated_dims));
  }
  call.summary = call.problem();
  const Key math = convolution::math_key();
  call.fields += field_text(
      math, enumerator_word(math.choices,
                            static_cast<int>(math_of(engine, main && main->type == CUDNN_DATA_FLOAT))));
  if (engine.index >= 0) call.fields += " engine=" + engine.text();
  call.fields += " nodes=" + nodes_text(graph);
  call.is_replayable = why_not_replayable(graph).empty();
  return text;
}

const void* pointer_in(const Node& pack, std::int64_t uid) {
  const std::int64_t* address = address_in(pack, uid);
  return address != nullptr ? std::bit_cast<const void*>(*address) : nullptr;
}

// The field `scalars` or `values`: each tensor's name and elements. One that cannot be read is left out.
std::string values_field(const PlanText& text, const Node& pack, bool scalars, const ReadMemory& read) {
  std::string list;
  for (const GraphTensor& tensor : text.recorded) {
    const void* address = pointer_in(pack, tensor.uid);
    if (is_scalar(tensor) != scalars || address == nullptr) continue;
    std::vector<std::byte> bytes(tensor.bytes());
    if (tensor.is_by_value) {
      std::memcpy(bytes.data(), address, bytes.size());
    } else if (!read(bytes.data(), address, bytes.size())) {
      continue;
    }
    list += concat(list.empty() ? "" : ";", tensor.name(), ":", elements_text(tensor.type, bytes));
  }
  return list.empty() ? "" : concat(scalars ? " scalars=" : " values=", list);
}

}  // namespace

bool decode_execution(const Invocation& invocation, Call& call) {
  const auto* plan_address = invocation.argument<const void*>(1);
  const auto* pack_address = invocation.argument<const void*>(2);
  if (!check_execution(invocation.argument<cudnnHandle_t>(0), plan_address, pack_address).ok()) return false;
  const Object& plan = *descriptor_at(plan_address).object;
  const std::shared_ptr<const Object> pack = descriptor_at(pack_address).object;
  // A pack that overrides shapes runs another problem than its plan's.
  if (plan.graph == nullptr || pack->node.find(CUDNN_ATTR_VARIANT_PACK_OVERRIDE_UNIQUE_IDS) != nullptr)
    return false;
  // The text is made at the first execution, since most plans of a search never run.
  std::call_once(plan.observed, [&] {
    plan.observation =
        std::make_shared<PlanText>(text_of(plan.graph->description, plan.graph->lowered, plan.engine));
  });

  const auto text = std::static_pointer_cast<const PlanText>(plan.observation);
  call = text->call;
  for (std::size_t t = 0; t < text->uids.size(); ++t)
    call.tensors[t].address = pointer_in(pack->node, text->uids[t]);
  std::erase_if(call.tensors, [](const TensorUse& tensor) { return tensor.address == nullptr; });
  if (text->recorded.empty()) return true;
  call.fields += values_field(*text, pack->node, true, {});
  call.saved_fields = [text, pack](const ReadMemory& read) {
    return values_field(*text, pack->node, false, read);
  };
  return true;
}

}  // namespace dnnshim::observe
