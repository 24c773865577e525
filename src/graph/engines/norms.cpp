#include "graph/engines/norms.h"

#include <algorithm>
#include <climits>

#include "core/data_type.h"

namespace dnnshim::graph {
namespace {

enum class Kind : std::uint8_t { data, parameter, statistic, scalar };

struct NormPort {
  int NormBindings::*binding;
  Kind kind;
  int forward;  // its attribute in each pass, or 0
  int backward;
};

constexpr NormPort kNormPorts[] = {
    {&NormBindings::x, Kind::data, CUDNN_ATTR_OPERATION_NORM_FWD_XDESC, CUDNN_ATTR_OPERATION_NORM_BWD_XDESC},
    {&NormBindings::dy, Kind::data, 0, CUDNN_ATTR_OPERATION_NORM_BWD_DYDESC},
    {&NormBindings::result, Kind::data, CUDNN_ATTR_OPERATION_NORM_FWD_YDESC,
     CUDNN_ATTR_OPERATION_NORM_BWD_DXDESC},
    {&NormBindings::scale, Kind::parameter, CUDNN_ATTR_OPERATION_NORM_FWD_SCALE_DESC,
     CUDNN_ATTR_OPERATION_NORM_BWD_SCALE_DESC},
    {&NormBindings::bias, Kind::parameter, CUDNN_ATTR_OPERATION_NORM_FWD_BIAS_DESC, 0},
    {&NormBindings::dscale, Kind::parameter, 0, CUDNN_ATTR_OPERATION_NORM_BWD_DSCALE_DESC},
    {&NormBindings::dbias, Kind::parameter, 0, CUDNN_ATTR_OPERATION_NORM_BWD_DBIAS_DESC},
    {&NormBindings::mean, Kind::statistic, CUDNN_ATTR_OPERATION_NORM_FWD_MEAN_DESC,
     CUDNN_ATTR_OPERATION_NORM_BWD_MEAN_DESC},
    {&NormBindings::inverse_deviation, Kind::statistic, CUDNN_ATTR_OPERATION_NORM_FWD_INV_VARIANCE_DESC,
     CUDNN_ATTR_OPERATION_NORM_BWD_INV_VARIANCE_DESC},
    {&NormBindings::epsilon, Kind::scalar, CUDNN_ATTR_OPERATION_NORM_FWD_EPSILON_DESC, 0},
    {&NormBindings::average_factor, Kind::scalar, CUDNN_ATTR_OPERATION_NORM_FWD_EXP_AVG_FACTOR_DESC, 0},
    {&NormBindings::old_mean, Kind::statistic, CUDNN_ATTR_OPERATION_NORM_FWD_INPUT_RUNNING_MEAN_DESC, 0},
    {&NormBindings::old_variance, Kind::statistic, CUDNN_ATTR_OPERATION_NORM_FWD_INPUT_RUNNING_VAR_DESC, 0},
    {&NormBindings::new_mean, Kind::statistic, CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_MEAN_DESC, 0},
    {&NormBindings::new_variance, Kind::statistic, CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_VAR_DESC, 0},
};

// Binds every tensor of the graph, if `suits(kind, tensor)` holds for each.
template <class Suits>
std::optional<NormBindings> bind_norm(const Lowered& graph, Suits suits) {
  NormBindings bindings;
  std::size_t count = 0;
  for (const NormPort& port : kNormPorts) {
    const auto given = graph.norm->tensors.find(graph.norm->is_backward ? port.backward : port.forward);
    if (given == graph.norm->tensors.end()) continue;
    const GraphTensor& tensor = given->second;
    const auto binding = std::ranges::find(graph.bindings, tensor.uid, &Binding::uid);
    const bool is_scalar = port.kind == Kind::scalar;
    if (binding == graph.bindings.end() || !tensor.is_plain() || (tensor.is_by_value && !is_scalar) ||
        (is_scalar && tensor.shape.elements() != 1) || !suits(port.kind, tensor))
      return std::nullopt;
    bindings.*port.binding = static_cast<int>(binding - graph.bindings.begin());
    ++count;
  }
  return count == graph.bindings.size() && bindings.result >= 0 ? std::optional(bindings) : std::nullopt;
}

// Null unless it is in a type that the kernels take.
const GraphTensor* input_of(const Lowered& graph) {
  if (!graph.norm) return nullptr;
  const GraphTensor& x =
      graph.norm->tensors.at(graph.norm->is_backward ? kNormPorts[0].backward : kNormPorts[0].forward);
  return is_floating(x.type) && x.type != CUDNN_DATA_DOUBLE && x.is_plain() ? &x : nullptr;
}

bool has_layout(const GraphTensor& tensor, const Shape& shape, const Strides& strides) {
  return tensor.shape == shape && tensor.has_strides(strides);
}

void* address_or_null(std::span<void* const> addresses, int binding) {
  return binding >= 0 ? addresses[binding] : nullptr;
}

double scalar_at(const Lowered& graph, std::span<void* const> addresses, int binding) {
  return binding >= 0 ? load_as<double>(graph.bindings[binding].type, addresses[binding], 0) : 0;
}

}  // namespace

std::optional<LayerNorm> match_layer_norm(const Lowered& graph, const DeviceFacts& facts) {
  const GraphTensor* x = input_of(graph);
  if (x == nullptr || (graph.norm->mode != CUDNN_LAYER_NORM && graph.norm->mode != CUDNN_RMS_NORM) ||
      !x->is_nested() || x->span() != x->shape.elements())
    return std::nullopt;
  const LoneNorm& norm = *graph.norm;
  const std::int64_t width = x->shape.elements() / norm.statistics.elements();
  Shape columns = x->shape;
  Strides row_strides{};
  for (int d = 0; d < columns.rank; ++d) {
    columns.dims[d] /= norm.statistics.dims[d];
    row_strides[d] = x->strides[d] / width;
    if (width > INT_MAX || (columns.dims[d] > 1 && row_strides[d] > 0) ||
        (norm.statistics.dims[d] > 1 && x->strides[d] % width != 0))
      return std::nullopt;
  }
  std::optional<cudnnDataType_t> parameter_type;
  const std::optional<NormBindings> bindings = bind_norm(graph, [&](Kind kind, const GraphTensor& tensor) {
    if (kind == Kind::scalar) return tensor.is_by_value || tensor.type == CUDNN_DATA_FLOAT;
    if (kind == Kind::statistic)
      return tensor.type == CUDNN_DATA_FLOAT && has_layout(tensor, norm.statistics, row_strides);
    if (kind == Kind::data) return tensor.type == x->type && has_layout(tensor, x->shape, x->strides);
    if (!parameter_type) parameter_type = tensor.type;
    return tensor.type == parameter_type && (tensor.type == x->type || tensor.type == CUDNN_DATA_FLOAT) &&
           has_layout(tensor, columns, x->strides);
  });
  if (!bindings || bindings->average_factor >= 0) return std::nullopt;
  const bool is_centred = norm.mode == CUDNN_LAYER_NORM;
  const bool has_some = bindings->mean >= 0 || bindings->inverse_deviation >= 0;
  const bool has_all = (bindings->mean >= 0 || !is_centred) && bindings->inverse_deviation >= 0;
  // The backward kernel reads the statistics, and the forward one writes them.
  if (norm.is_backward ? !has_all : has_some && !norm.is_training) return std::nullopt;
  const layer_norm::Problem problem{
      *to_element_type(x->type),          norm.is_backward,           is_centred,
      parameter_type == CUDNN_DATA_FLOAT, norm.statistics.elements(), static_cast<int>(width)};
  const std::optional<layer_norm::Plan> plan = layer_norm::make_plan(problem, facts);
  return plan ? std::optional(LayerNorm{problem, *plan, *bindings}) : std::nullopt;
}

layer_norm::Arguments LayerNorm::bind(const Lowered& graph, std::span<void* const> addresses,
                                      void* workspace) const {
  const auto at = [&](int binding) { return address_or_null(addresses, binding); };
  layer_norm::Operands operands{at(bindings.x),
                                at(bindings.dy),
                                at(bindings.result),
                                at(bindings.scale),
                                at(bindings.bias),
                                static_cast<float*>(at(bindings.mean)),
                                static_cast<float*>(at(bindings.inverse_deviation)),
                                at(bindings.dscale),
                                at(bindings.dbias)};
  if (bindings.epsilon >= 0 && !graph.bindings[bindings.epsilon].is_by_value) {
    operands.epsilon_in_memory = static_cast<const float*>(at(bindings.epsilon));
  } else {
    operands.epsilon = static_cast<float>(scalar_at(graph, addresses, bindings.epsilon));
  }
  return {problem, operands, plan, workspace};
}

std::optional<BatchNorm> match_batch_norm(const Lowered& graph) {
  const GraphTensor* x = input_of(graph);
  const bool is_instance = x != nullptr && graph.norm->mode == CUDNN_INSTANCE_NORM;
  if (x == nullptr || (graph.norm->mode != CUDNN_BATCH_NORM && !is_instance) || x->shape.rank < 4 ||
      x->shape.rank > 5 || !(x->is_packed(false) || x->is_packed(true)) || x->shape.elements() > INT_MAX)
    return std::nullopt;
  const LoneNorm& norm = *graph.norm;
  Shape channels = x->shape;
  for (int d = 0; d < channels.rank; ++d) channels.dims[d] = d == 1 ? channels.dims[d] : 1;
  const std::int64_t samples = is_instance ? x->shape.dims[0] : 1;
  Shape statistics = channels;
  statistics.dims[0] = samples;
  Shape part = x->shape;
  part.dims[0] /= samples;
  // Each sample is a launch or two.
  constexpr std::int64_t kFewSamples = 4;
  constexpr std::int64_t kLargeSample = 1 << 18;
  if (samples > kFewSamples && part.elements() < kLargeSample) return std::nullopt;
  const std::optional<NormBindings> found = bind_norm(graph, [&](Kind kind, const GraphTensor& tensor) {
    if (kind == Kind::scalar) return tensor.is_by_value;
    if (kind == Kind::data) return tensor.type == x->type && has_layout(tensor, x->shape, x->strides);
    return tensor.type == CUDNN_DATA_FLOAT &&
           has_layout(tensor, kind == Kind::statistic ? statistics : channels, {channels.dims[1], 1});
  });
  if (!found || norm.statistics != statistics || channels == part || (is_instance && found->new_mean >= 0))
    return std::nullopt;
  const bool has_all =
      std::min({found->scale, found->mean, found->inverse_deviation}) >= 0 &&
      (norm.is_backward ? std::min(found->dscale, found->dbias) >= 0 : norm.is_training && found->bias >= 0);
  if (!has_all || (found->new_mean >= 0) != (found->new_variance >= 0)) return std::nullopt;
  batch_norm::Problem problem{
      .pass = norm.is_backward ? batch_norm::Pass::backward : batch_norm::Pass::training,
      .type = *to_element_type(x->type),
      .shape = part,
      .parameter_strides = {0, 1}};
  for (int t = 0; t < batch_norm::kMaxTensors; ++t) {
    if (problem.uses(t)) problem.strides[t] = packed_strides(x->shape, !x->is_packed(false));
  }
  return BatchNorm{problem, *found, samples};
}

std::pair<batch_norm::Problem, batch_norm::Operands> BatchNorm::bind(const Lowered& graph,
                                                                     std::span<void* const> addresses,
                                                                     std::int64_t sample) const {
  const auto at = [&](int binding) { return address_or_null(addresses, binding); };
  const auto part = [&](int binding, std::int64_t bytes) -> void* {
    return binding < 0 ? nullptr : static_cast<std::byte*>(addresses[binding]) + sample * bytes;
  };
  const std::int64_t data = problem.shape.elements() * size_of(problem.type);
  const std::int64_t statistic = problem.shape.dims[1] * size_of(ElementType::f32);
  batch_norm::Problem bound = problem;
  bound.parameter_beta = sample == 0 ? 0 : 1;
  bound.epsilon = scalar_at(graph, addresses, bindings.epsilon);
  bound.average_factor = scalar_at(graph, addresses, bindings.average_factor);
  return {bound,
          {{part(bindings.result, data), part(bindings.x, data), part(bindings.dy, data)},
           at(bindings.scale),
           at(bindings.bias),
           at(bindings.new_mean),
           at(bindings.new_variance),
           part(bindings.mean, statistic),
           part(bindings.inverse_deviation, statistic),
           at(bindings.dscale),
           at(bindings.dbias)}};
}

}  // namespace dnnshim::graph
