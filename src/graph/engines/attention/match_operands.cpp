#include <algorithm>
#include <climits>

#include "core/data_type.h"
#include "core/gpu_sizes.h"
#include "graph/engines/attention/matcher.h"
#include "ops/attention/dropout_mask.h"

// Tensors in memory, products, lengths and the dropout mask.
namespace dnnshim::graph {
namespace {

using namespace attention;

constexpr std::size_t kMostFactors = 16;

// Whether arithmetic in f32 is all that the value asks for.
bool suits_f32(const Value& value) {
  return (value.type == CUDNN_DATA_FLOAT || value.type == CUDNN_DATA_HALF ||
          value.type == CUDNN_DATA_BFLOAT16) &&
         is_floating(value.compute_type) && value.compute_type != CUDNN_DATA_DOUBLE;
}

bool takes_type(Port port, cudnnDataType_t type, cudnnDataType_t problem_type) {
  if (port >= kKeyPages) return type == CUDNN_DATA_INT32 || (port >= kSeed && type == CUDNN_DATA_INT64);
  return type == CUDNN_DATA_FLOAT ? port >= kDbias : port <= kDbias && type == problem_type;
}

bool swaps_last_two(const Value& value) {
  const Transpose* transpose = value.as<Transpose>();
  return transpose != nullptr && value.shape.rank == 4 && transpose->source_axes[0] == 0 &&
         transpose->source_axes[1] == 1;
}

// The stride between the elements of a list, whatever its shape.
std::int64_t list_stride(const Value& list) {
  const auto longest =
      std::ranges::max_element(list.shape.dims.begin(), list.shape.dims.begin() + list.shape.rank);
  support(list.as<Input>() && *longest == list.shape.elements(),
          "lengths or offsets are not a list in memory");
  return *longest == 1 ? 0 : list.as<Input>()->strides[longest - list.shape.dims.begin()];
}

}  // namespace

AttentionMatcher::AttentionMatcher(const Lowered& graph) : graph_(graph) {
  for (const Value& value : graph.values) {
    follows_matmul_.push_back(value.as<Matmul>() || std::ranges::any_of(value.inputs, [&](ValueId input) {
                                return input != kAbsent && follows_matmul_[input];
                              }));
    support(!follows_matmul_.back() || (suits_f32(value) && (value.shape.rank == 4 || !value.as<Formula>())),
            "a step is in a type other than f16, bf16 and f32, or does not have four dimensions");
  }
}

ValueId AttentionMatcher::unconverted(ValueId id) const {
  while (at(id).has_mode(CUDNN_POINTWISE_IDENTITY) && suits_f32(at(id)) &&
         at(at(id).inputs[0]).shape == at(id).shape)
    id = at(id).inputs[0];
  return id;
}

const Value& AttentionMatcher::expect(ValueId id, int mode, const char* what) const {
  const Value& value = at(unconverted(id));
  support(value.has_mode(mode) && suits_f32(value), what, " is not as in attention");
  return value;
}

AttentionMatcher::Product AttentionMatcher::product_of(ValueId id) const {
  Product product;
  for (std::vector<ValueId> pending{id}; !pending.empty();) {
    support(pending.size() + product.tensors.size() + product.scalars.factors.size() <= kMostFactors,
            "a product has too many factors");
    const ValueId next = unconverted(pending.back());
    const Value& value = at(next);
    pending.pop_back();
    if (is_host_scalar(graph_, next)) {
      product.scalars.factors.emplace_back(next, 1);
    } else if (value.has_mode(CUDNN_POINTWISE_MUL) && suits_f32(value)) {
      pending.insert(pending.end(), value.inputs.rbegin(), value.inputs.rend());
    } else if (value.has_mode(CUDNN_POINTWISE_DIV) && suits_f32(value) &&
               is_host_scalar(graph_, value.inputs[1])) {
      product.scalars.factors.emplace_back(value.inputs[1], -1);
      pending.push_back(value.inputs[0]);
    } else {
      product.tensors.push_back(next);
    }
  }
  return product;
}

// Removes the dropout mask from the factors, if it is one. The scores must have been matched.
bool AttentionMatcher::take_mask(Product& product) {
  const auto found = std::ranges::find_if(product.tensors, [&](ValueId id) { return at(id).as<Random>(); });
  if (found == product.tensors.end()) return false;
  const Value& mask = at(*found);
  support((dropout_ == kAbsent || dropout_ == *found) &&
              mask.as<Random>()->distribution == CUDNN_RNG_DISTRIBUTION_BERNOULLI &&
              mask.shape == shape_of({problem_.batch, problem_.heads, problem_.queries, problem_.keys}),
          "its random numbers are not one dropout mask");
  dropout_ = *found;
  product.tensors.erase(found);
  problem_.has_dropout = true;
  problem_.keep_threshold = keep_threshold_of(mask.as<Random>()->first);
  const auto take_scalar = [&](Port port, ValueId id, ValueId& by_value) {
    if (is_host_scalar(graph_, id)) {
      by_value = id;
    } else {
      take_tensor(port, at(id).as<Input>()->binding, shape_of({1, 1, 1, 1}), {}, kAbsent);
    }
  };
  take_scalar(kSeed, mask.inputs[0], fused_.seed);
  take_scalar(kOffset, mask.inputs[1], fused_.offset);
  return true;
}

// Returns the input's shape, with a row for each query or key.
Shape AttentionMatcher::take_input(Port port, ValueId id, bool is_transposed) {
  for (id = unconverted(id); swaps_last_two(at(id)); id = unconverted(at(id).inputs[0]))
    is_transposed = !is_transposed;
  const Value& value = at(id);
  if (value.as<PagedLoad>() && !is_transposed) return take_pages(port, value);
  const Input* input = value.as<Input>();
  const RaggedInput* ragged = value.as<RaggedInput>();
  support((input || ragged) && value.shape.rank == 4, name_of(port), " is not a tensor in memory");
  Shape shape = value.shape;
  Raggedness layout = ragged ? ragged->raggedness : Raggedness{input->strides};
  if (is_transposed) {
    std::swap(shape.dims[2], shape.dims[3]);
    std::swap(layout.strides[2], layout.strides[3]);
    layout.row_axis = layout.row_axis == 2 ? 3 : 2;
  }
  take_tensor(port, ragged ? ragged->binding : input->binding, shape, layout,
              ragged ? value.inputs[0] : kAbsent);
  return shape;
}

Shape AttentionMatcher::take_pages(Port port, const Value& load) {
  const PagedLoad& pages = *load.as<PagedLoad>();
  support(!problem_.is_backward && (port == kK || port == kV) && at(load.inputs[0]).as<Input>() &&
              lengths_of(load.inputs[2]) == key_lengths_ && std::max(pages.pages, pages.page_rows) <= INT_MAX,
          name_of(port), " is paged in a way that the kernels are not");
  take_input(port, load.inputs[0]);
  const Shape table = take_input(port == kK ? kKeyPages : kValuePages, load.inputs[1]);
  support(table.dims[0] == load.shape.dims[0], "a page table does not have a row for each batch entry");
  (port == kK ? problem_.key_pages : problem_.value_pages) = {static_cast<int>(pages.pages),
                                                              static_cast<int>(pages.page_rows)};
  return load.shape;
}

void AttentionMatcher::take_output(Port port, const Output& output) {
  support(!problem_.has(port), "two outputs are ", name_of(port));
  take_tensor(port, output.binding, at(output.value).shape, output.layout, output.offsets);
}

void AttentionMatcher::take_tensor(Port port, int binding, const Shape& shape, const Raggedness& layout,
                                   ValueId offsets) {
  const cudnnDataType_t type = graph_.bindings[binding].type;
  if (port == kQ && type == CUDNN_DATA_BFLOAT16) problem_.type = ElementType::bf16;
  if (port == kDbias) problem_.has_f32_dbias = type == CUDNN_DATA_FLOAT;
  support(takes_type(port, type, cudnn_type(problem_.type)) && !graph_.bindings[binding].is_by_value,
          name_of(port), " has data type ", type, ", or is passed by value");
  const auto stride = [&](int axis) { return shape.dims[axis] > 1 ? layout.strides[axis] : 0; };
  support((stride(3) == 1 || shape.dims[3] == 1) && stride(2) <= INT_MAX, "the rows of ", name_of(port),
          " have gaps, or are too far apart");
  Tensor tensor{nullptr, stride(0), stride(1), static_cast<int>(stride(2)), true, type == CUDNN_DATA_INT32};
  FusedAttention::Bindings bindings{binding};
  if (offsets != kAbsent) {
    const Value& list = at(at(offsets).as<Reshape>() ? at(offsets).inputs[0] : offsets);
    support(list_stride(list) == 1 && (list.type == CUDNN_DATA_INT32 || list.type == CUDNN_DATA_INT64) &&
                (shape.dims[2] == 1 || (layout.row_axis == 2 && stride(2) > 0)),
            name_of(port), " is ragged in a way that the kernels are not");
    bindings.offsets = list.as<Input>()->binding;
    tensor.has_wide_offsets = list.type == CUDNN_DATA_INT64;
    tensor.offset_multiplier = layout.multiplier;
    // A single row exists if its entry is not empty.
    if (shape.dims[2] == 1) tensor.row_stride = kVectorBytes;
  }
  support(!problem_.has(port) || (fused_.bindings[port] == bindings && problem_.tensors[port] == tensor),
          "two different tensors stand for ", name_of(port));
  problem_.tensors[port] = tensor;
  fused_.bindings[port] = bindings;
}

void AttentionMatcher::take_per_head(Port port, ValueId id) {
  support(at(unconverted(id)).as<Input>() &&
              broadcasts_to(take_input(port, id), shape_of({problem_.batch, problem_.heads, 1, 1})),
          name_of(port), " do not have one value for each head");
}

// For kAbsent, returns lengths with no binding.
AttentionMatcher::Lengths AttentionMatcher::lengths_of(ValueId id) const {
  if (id == kAbsent) return {};
  const auto source = [&](ValueId view) -> const Value& {
    while (at(view).as<Reshape>()) view = at(view).inputs[0];
    return at(view);
  };
  const Shape& shape = at(id).shape;
  const Value* list = &source(id);
  const bool is_cumulative = list->has_mode(CUDNN_POINTWISE_SUB);
  if (is_cumulative) {
    const auto starts_at = [&](const Value& part, std::int64_t first) {
      return part.as<Slice>() && part.as<Slice>()->starts == Coordinates{first} &&
             part.as<Slice>()->steps[0] == 1 && part.shape.dims[0] == shape.dims[0] &&
             at(part.inputs[0]).shape.dims[0] == at(part.inputs[0]).shape.elements();
    };
    const Value& ends = at(list->inputs[0]);
    const Value& starts = at(list->inputs[1]);
    support(starts_at(ends, 1) && starts_at(starts, 0) && ends.inputs == starts.inputs,
            "lengths are not the differences of running sums");
    list = &source(ends.inputs[0]);
  }
  const std::int64_t stride = list_stride(*list);
  support(list->type == CUDNN_DATA_INT32 && !graph_.bindings[list->as<Input>()->binding].is_by_value &&
              shape.dims[0] == shape.elements() &&
              (shape.dims[0] == problem_.batch || (shape.dims[0] == 1 && !is_cumulative)),
          "lengths are not an int32 in memory for each batch entry");
  return {list->as<Input>()->binding, stride, is_cumulative};
}

const Value& AttentionMatcher::matmul_with(ValueId id, const Lengths& rows, const Lengths& columns,
                                           const Lengths& depth) const {
  const Value& value = at(unconverted(id));
  support(value.as<Matmul>() && value.as<Matmul>()->padding == 0 && value.shape.rank == 4 &&
              value.shape.dims[0] == problem_.batch && value.shape.dims[1] == problem_.heads,
          "a matrix product is not as in attention");
  support(lengths_of(value.inputs[2]) == rows && lengths_of(value.inputs[3]) == columns &&
              lengths_of(value.inputs[4]) == depth,
          "its matrix products do not agree on the lengths");
  return value;
}

}  // namespace dnnshim::graph
