#include "ops/rnn/check.h"

#include "core/data_type.h"
#include "core/environment.h"
#include "core/host_array.h"
#include "core/required.h"
#include "core/tensor_argument.h"
#include "ops/rnn/descriptors.h"

namespace dnnshim::rnn {
namespace {

Status check_sequences(const char* name, const RnnDataDescriptor* data, cudnnDataType_t type, int width) {
  if (data == nullptr) return bad_param("the descriptor of ", name, " is null");
  if (data->batch == 0) return bad_param("the descriptor of ", name, " was never set");
  if (data->type != type) return bad_param(name, " has data type ", data->type, ", and the RNN has ", type);
  if (data->width != width)
    return bad_param(name, " has vectors of ", data->width, ", and the RNN needs ", width);
  return {};
}

// PyTorch adds dimensions of 1 at the end.
Status check_state(const char* name, const TensorDescriptor* state, const Problem& problem, int width) {
  DNNSHIM_TRY(require_descriptor({name, state}));
  const Shape needed =
      shape_of({std::int64_t{problem.network.layers} * problem.network.directions, problem.batch, width});
  Shape given = state->shape;
  while (given.rank > needed.rank && given.dims[given.rank - 1] == 1) given.dims[--given.rank] = 0;
  if (given != needed)
    return bad_param(name, " is ", to_text(state->shape), ", and must be ", to_text(needed));
  if (state->type != cudnn_type(problem.type))
    return bad_param(name, " has data type ", state->type, ", and the RNN has ", cudnn_type(problem.type));
  return state->is_packed() ? Status{} : bad_param(name, " is not packed");
}

Status check_tensors(const Call& call, const Problem& problem, Operands& operands) {
  const Network& net = problem.network;
  DNNSHIM_TRY(check_sequences("y", call.y_desc, call.descriptor->type, net.width_into(1)));
  if (call.y_desc->layout != call.x_desc->layout || call.y_desc->steps != problem.steps ||
      call.y_desc->lengths != call.x_desc->lengths)
    return bad_param("x and y differ in their layout, steps, batch or lengths");
  if (operands.hx != nullptr || operands.hy != nullptr || operands.dhy != nullptr || operands.dhx != nullptr)
    DNNSHIM_TRY(check_state("the hidden state", call.h_desc, problem, net.output));
  if (net.cell != Cell::lstm) operands.cx = operands.dcy = operands.cy = operands.dcx = nullptr;
  if (operands.cx != nullptr || operands.cy != nullptr || operands.dcy != nullptr || operands.dcx != nullptr)
    DNNSHIM_TRY(check_state("the cell state", call.c_desc, problem, net.hidden));

  const bool is_gradient = call.pass == Pass::backward_weights;
  DNNSHIM_TRY(require_space("the weight space", is_gradient ? operands.dw : operands.w, call.weight_bytes,
                            net.weight_elements() * size_of(problem.type)));
  const bool is_backward_data = call.pass == Pass::backward_data;
  // cuDNN finds this only when its copy fails.
  if (!is_gradient && (is_backward_data ? operands.dx : operands.y) == nullptr)
    return {CUDNN_STATUS_INTERNAL_ERROR, is_backward_data ? "dx is null" : "y is null"};
  if (is_backward_data) return require_non_null({{"y", operands.y}, {"dy", operands.dy}});
  return require_non_null({{"x", operands.x}, {"y", operands.y}});
}

Status check_dropout(const RnnDescriptor& given, Problem& problem, Operands& operands) {
  if (problem.pass == Pass::inference || given.layers == 1 || given.dropout == nullptr) return {};
  const DropoutDescriptor* dropout = given.live_dropout();
  if (dropout == nullptr) return bad_param("the RNN's dropout descriptor has been destroyed");
  problem.dropout = dropout->rate > 0 ? dropout->rate : 0;
  operands.generator = static_cast<DropoutGenerator*>(dropout->generator);
  operands.seed = dropout->seed;
  if (problem.pass == Pass::training && problem.dropout > 0 && dropout->states != nullptr &&
      operands.generator == nullptr)
    return bad_param("the dropout states have room only for the real library's generator");
  return {};
}

}  // namespace

Status check_network(const RnnDescriptor* descriptor, Network& network) {
  DNNSHIM_TRY(require_non_null({{"the RNN descriptor", descriptor}}));
  if (descriptor->layers == 0) return bad_param("the RNN descriptor was never set");
  DNNSHIM_TRY(check_settings(*descriptor));  // the real library may have set it
  if (!is_countable(*descriptor)) return not_supported("no GPU holds the weights of this RNN");
  network = network_of(*descriptor);
  return {};
}

Status check_sizes(const Call& call, Problem& problem) {
  constexpr double kMostActivations = 0x1p37;
  Network& net = problem.network;
  DNNSHIM_TRY(check_network(call.descriptor, net));
  if (call.mode != 0 && call.mode != 1) return unknown_enumerator("unknown mode ", call.mode);
  DNNSHIM_TRY(check_sequences("x", call.x_desc, call.descriptor->type, net.input));
  problem.pass =
      call.pass == Pass::inference && call.mode == CUDNN_FWD_MODE_TRAINING ? Pass::training : call.pass;
  problem.type = to_element_type(call.descriptor->type).value();
  problem.layout = static_cast<Layout>(call.x_desc->layout);
  problem.steps = call.x_desc->steps;
  problem.batch = call.x_desc->batch;
  if (static_cast<double>(problem.rows()) * net.layers * std::max({net.input, net.hidden, 8}) >
      kMostActivations)
    return not_supported("no GPU holds ", problem.batch, " sequences of ", problem.steps,
                         " steps of this RNN");
  return {};
}

Status check(const Call& call, Problem& problem, Operands& operands) {
  DNNSHIM_TRY(check_sizes(call, problem));
  const RnnDescriptor& given = *call.descriptor;
  if (problem.network.skips_input && given.input != given.hidden)
    return bad_param("a skipped input of ", given.input, " must have the hidden size, ", given.hidden);
  operands = call.operands;
  DNNSHIM_TRY(check_tensors(call, problem, operands));
  DNNSHIM_TRY(check_dropout(given, problem, operands));
  operands.lengths = call.x_desc->lengths;
  if (problem.layout == Layout::packed) operands.device_lengths = nullptr;

  if (given.cell == CUDNN_LSTM && given.clip.mode == CUDNN_RNN_CLIP_MINMAX)
    problem.clip = {true, given.clip.nan != CUDNN_NOT_PROPAGATE_NAN, given.clip.lowest, given.clip.highest};
  problem.allows_tensor_cores =
      given.math != CUDNN_FMA_MATH && !(problem.type == ElementType::f32 && is_tf32_forbidden());
  problem.names_persistent_algorithm = given.algorithm != CUDNN_RNN_ALGO_STANDARD;
  problem.adds_gradient = call.mode == CUDNN_WGRAD_MODE_ADD;
  problem.fill = load_as_double(problem.type, &call.y_desc->fill, 0);
  return {};
}

}  // namespace dnnshim::rnn
