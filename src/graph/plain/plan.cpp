#include "graph/plain/plan.h"

#include <algorithm>
#include <cstring>

#include "core/data_type.h"
#include "core/integer_math.h"
#include "graph/plain/fusion.h"
#include "graph/plain/product_types.h"
#include "graph/plain/storage.h"
#include "graph/plain/workspace.h"

namespace dnnshim::graph::plain {
namespace {

using Axes = std::array<int, kMaxRank>;

TensorLayout layout_of(const Operand& operand, const Shape& shape) { return {shape, operand.strides}; }

// The strides of the same row-major elements under another shape, if strides can express that.
std::optional<Strides> reshaped_strides(const TensorLayout& from, const Shape& to) {
  Strides strides{};
  int d = from.shape.rank;
  std::int64_t left = 1;  // of the run of evenly spaced elements that is being divided
  std::int64_t stride = 1;
  for (int t = to.rank; t-- > 0;) {
    while (left % to.dims[t] != 0) {
      if (from.shape.dims[--d] == 1) continue;
      if (left == 1) stride = from.strides[d];
      if (from.strides[d] != stride * left) return std::nullopt;
      left *= from.shape.dims[d];
    }
    strides[t] = stride;
    stride *= to.dims[t];
    left /= to.dims[t];
  }
  return strides;
}

class Planner {
 public:
  Planner(const Lowered& graph, const DeviceFacts& facts, bool allows_tf32)
      : graph_(graph),
        facts_(facts),
        allows_tf32_(allows_tf32),
        storage_(choose_storage(graph)),
        places_(graph.values.size()) {}

  Plan plan() && {
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
      order_.push_back(order_of(graph_.values[id]));
      if (storage_.is_stored[id])
        places_[id] =
            std::visit([&](const auto& kind) { return store(id, kind); }, graph_.values[id].operation);
    }
    // Views of inputs come first, since another output may lie on such an input.
    for (const bool is_in_workspace : {false, true}) {
      for (const Output& output : graph_.outputs) {
        if (storage_.home[output.value] != &output &&
            (place(output.value).slot >= std::ssize(graph_.bindings)) == is_in_workspace)
          copy_out(output);
      }
    }
    place_buffers(buffer_bytes_, static_cast<int>(graph_.bindings.size()), plan_);
    return std::move(plan_);
  }

 private:
  const Value& value(ValueId id) const { return graph_.values[id]; }
  const Operand& place(ValueId id) const { return *places_[id]; }

  // As the program stated, or else as its largest input lies.
  Axes order_of(const Value& made) const {
    if (made.stated_strides != Strides{}) return axes_by_stride(made.shape, made.stated_strides);
    const Value* largest = nullptr;
    for (const ValueId input : made.inputs) {
      const bool is_alike = input != kAbsent && !made.is_view() && !made.as<Matmul>() &&
                            value(input).shape.rank == made.shape.rank;
      if (is_alike && (largest == nullptr || value(input).shape.elements() > largest->shape.elements()))
        largest = &value(input);
    }
    return largest != nullptr ? order_[largest - graph_.values.data()] : axes_by_stride({}, {});
  }

  Operand buffer(cudnnDataType_t type, const Shape& shape, const Axes& axes) {
    Operand operand{.slot = static_cast<int>(graph_.bindings.size() + buffer_bytes_.size()), .type = type};
    std::int64_t stride = 1;
    for (int d = shape.rank; d-- > 0; stride *= shape.dims[axes[d]]) operand.strides[axes[d]] = stride;
    buffer_bytes_.push_back(round_up(stride * facts_of(type).bytes(), kBufferAlignment));
    return operand;
  }

  Operand memory_of(const Output& output) const {
    return {.slot = output.binding,
            .type = graph_.bindings[output.binding].type,
            .strides = output.layout.strides};
  }

  Operand destination_of(ValueId id) {
    const Output* home = storage_.home[id];
    return home != nullptr ? memory_of(*home) : buffer(value(id).type, value(id).shape, order_[id]);
  }

  Operand run(FusedStep step, const Operand& output) {
    step.output = output;
    arrange(step);
    plan_.steps.emplace_back(step);
    return output;
  }

  void copy_out(const Output& output) {
    const Shape& shape = value(output.value).shape;
    if (output.offsets == kAbsent) {
      run(load_all(place(output.value), shape), memory_of(output));
      return;
    }
    plan_.steps.emplace_back(GatherStep{GatherStep::Kind::to_ragged,
                                        shape,
                                        order_[output.value],
                                        {place(output.offsets), place(output.value)},
                                        memory_of(output),
                                        output.layout});
  }

  // A formula, a constant, an index or a random number.
  Operand store(ValueId id, const auto&) { return run(fuse(graph_, places_, id), destination_of(id)); }

  Operand store(ValueId id, const Input& input) {
    if (graph_.bindings[input.binding].is_by_value) return run(fuse(graph_, places_, id), destination_of(id));
    return {.slot = input.binding, .type = value(id).type, .strides = input.strides};
  }

  Operand store(ValueId id, const Reshape&) {
    const Shape& from = value(value(id).inputs[0]).shape;
    Operand view = place(value(id).inputs[0]);
    if (!reshaped_strides(layout_of(view, from), value(id).shape))
      view = run(load_all(view, from), buffer(view.type, from, axes_by_stride({}, {})));
    view.strides = *reshaped_strides(layout_of(view, from), value(id).shape);
    return view;
  }

  Operand store(ValueId id, const Transpose& transpose) {
    const Operand& source = place(value(id).inputs[0]);
    Operand view = source;
    for (int d = 0; d < value(id).shape.rank; ++d) view.strides[d] = source.strides[transpose.source_axes[d]];
    return view;
  }

  Operand store(ValueId id, const Slice& slice) {
    Operand view = place(value(id).inputs[0]);
    view.first += offset_at(slice.starts, view.strides);
    for (int d = 0; d < value(id).shape.rank; ++d) view.strides[d] *= slice.steps[d];
    return view;
  }

  Operand store(ValueId id, const Concatenate& concatenate) {
    const Operand whole = destination_of(id);
    Operand part = whole;
    for (const ValueId input : value(id).inputs) {
      run(fuse(graph_, places_, input), part);
      part.first += value(input).shape.dims[concatenate.axis] * whole.strides[concatenate.axis];
    }
    return whole;
  }

  Operand store(ValueId id, const Reduce& reduce) {
    FusedStep step = fuse(graph_, places_, value(id).inputs[0]);
    step.reduction = reduce.mode;
    step.is_double = step.is_double || value(id).compute_type == CUDNN_DATA_DOUBLE ||
                     facts_of(value(id).compute_type).kind == TypeFacts::integer;
    for (int d = 0; d < step.shape.rank; ++d)
      step.reduced |= unsigned{value(id).shape.dims[d] != step.shape.dims[d]} << d;
    const Operand result = step.output = destination_of(id);
    arrange(step);
    if (const std::int64_t splits = splits_for(step); splits > 1) {
      // The partial results have the split as their first dimension, and then the kept ones.
      Shape partials = shape_of({splits});
      Operand total = result;
      total.strides = {};
      for (int d = 0; d < step.shape.rank; ++d) {
        if ((step.reduced >> d & 1) != 0) continue;
        total.strides[partials.rank] = step.output.strides[d];
        partials.dims[partials.rank++] = step.shape.dims[d];
      }
      const Operand partial =
          buffer(step.is_double ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT, partials, axes_by_stride({}, {}));
      step.output = partial;
      step.splits = splits;
      step.split_stride = partial.strides[0];
      step.output.strides = {};
      for (int d = 0, kept = 1; d < step.shape.rank; ++d) {
        if ((step.reduced >> d & 1) == 0) step.output.strides[d] = partial.strides[kept++];
      }
      plan_.steps.emplace_back(step);
      step = load_all(partial, partials);
      step.reduction = reduce.mode;
      step.reduced = 1;
      run(step, total);
    } else {
      plan_.steps.emplace_back(step);
    }
    return result;
  }

  Operand store(ValueId id, const Matmul& matmul) {
    const Value& product = value(id);
    const Value& a = value(product.inputs[0]);
    const Value& b = value(product.inputs[1]);
    const int rank = product.shape.rank;
    MatmulStep step{.shape = product.shape,
                    .depth = a.shape.dims[rank - 1],
                    .a = place(product.inputs[0]),
                    .b = place(product.inputs[1]),
                    .c = destination_of(id),
                    .padding = matmul.padding};
    step.factor_type = matmul_factor_type(graph_, product);
    for (int d = 0; d < rank - 2; ++d) {
      step.a_groups[d] = product.shape.dims[d] / a.shape.dims[d];
      step.b_groups[d] = product.shape.dims[d] / b.shape.dims[d];
    }
    for (std::size_t i = 0; i < step.sizes.size(); ++i) {
      const ValueId sizes = product.inputs[2 + i];
      step.sizes[i] = sizes != kAbsent ? place(sizes) : Operand{.type = CUDNN_DATA_DOUBLE};
      if (sizes == kAbsent) std::memcpy(step.sizes[i].scalar.bytes, &kNoLimit, sizeof kNoLimit);
      for (int d = 0; d < kMaxRank && sizes != kAbsent; ++d) {
        if (value(sizes).shape.dims[d] <= 1) step.sizes[i].strides[d] = 0;
      }
    }
    plan_.steps.emplace_back(step);
    return step.c;
  }

  Operand store(ValueId id, const Convolve& convolve) {
    using namespace convolution;
    const Value& made = value(id);
    Problem problem = convolve.problem;
    const int output = problem.output();
    const ConvolutionTypes types = convolution_types(graph_, id);
    const Operand result = types.stays_f32 ? buffer(types.sums, made.shape, order_[id]) : destination_of(id);
    const bool is_int8 = types.factors == CUDNN_DATA_INT8;
    problem.has_f32_result = is_int8 && types.sums == CUDNN_DATA_FLOAT;
    ConvolutionStep step;
    for (int t = 0; t < kTensors; ++t) {
      const Shape shape = problem.shape(t);
      Operand& tensor = step.tensors[t] = t == output ? result : place(made.inputs[t]);
      const cudnnDataType_t type = t == output ? types.sums : types.factors;
      // The integer kernel loads whole vectors only along the channels.
      const bool is_transposed = is_int8 && t != output && shape.dims[1] > 1 && tensor.strides[1] != 1;
      if (tensor.type != type || is_transposed || !suits_convolution(layout_of(tensor, shape), t)) {
        const Operand given = tensor;
        const bool is_channels_last = is_transposed || (shape.dims[1] > 1 && given.strides[1] == 1);
        tensor = buffer(type, shape, axes_by_stride(shape, packed_strides(shape, is_channels_last)));
        if (t != output) run(load_all(given, shape), tensor);
      }
      problem.strides[t] = tensor.strides;
    }
    step.planned =
        plan_convolution(for_kernels(problem, types.factors, !types.has_f32_factor || allows_tf32_), facts_);
    if (const auto bytes = static_cast<std::int64_t>(step.planned.choice.workspace); bytes > 0)
      step.workspace = buffer(CUDNN_DATA_UINT8, shape_of({bytes}), {});
    plan_.steps.emplace_back(step);
    return step.tensors[output].slot == result.slot ? result
                                                    : run(load_all(step.tensors[output], made.shape), result);
  }

  Operand gather(ValueId id, GatherStep step) {
    step.shape = value(id).shape;
    step.output = destination_of(id);
    step.axes = axes_by_stride(step.shape, step.output.strides);
    for (std::size_t i = 0; i < value(id).inputs.size(); ++i) step.inputs[i] = place(value(id).inputs[i]);
    plan_.steps.emplace_back(step);
    return step.output;
  }

  Operand store(ValueId id, const RaggedInput& input) {
    const Operand source{.slot = input.binding, .type = value(id).type};
    return gather(id, {.kind = GatherStep::Kind::from_ragged,
                       .inputs = {Operand{}, source},
                       .raggedness = input.raggedness});
  }
  Operand store(ValueId id, const PagedLoad& pages) {
    return gather(id, {.kind = GatherStep::Kind::from_pages, .pages = pages});
  }
  Operand store(ValueId id, const Resample& resample) {
    return gather(id, {.kind = GatherStep::Kind::resample, .resample = resample});
  }

  static constexpr double kNoLimit = INFINITY;

  const Lowered& graph_;
  const DeviceFacts& facts_;
  bool allows_tf32_;
  Storage storage_;
  Places places_;
  std::vector<Axes> order_;
  std::vector<std::int64_t> buffer_bytes_;
  Plan plan_;
};

}  // namespace

convolution::Operands ConvolutionStep::operands() const {
  convolution::Operands bound;
  for (int t = 0; t < convolution::kTensors; ++t) {
    void* address =
        static_cast<std::byte*>(tensors[t].data) + tensors[t].first * facts_of(tensors[t].type).bytes();
    bound.tensors[t] = address;
    if (t == planned.problem.output()) bound.output = address;
  }
  bound.prior = {bound.output, planned.problem.strides[planned.problem.output()]};
  return bound;
}

Plan make_plan(const Lowered& graph, const DeviceFacts& facts, bool allows_tf32) {
  return Planner(graph, facts, allows_tf32).plan();
}

}  // namespace dnnshim::graph::plain
