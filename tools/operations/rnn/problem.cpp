#include "operations/common/lengths.h"
#include "operations/rnn/rnn.h"
#include "ops/rnn/check.h"
#include "ops/rnn/plan.h"
#include "ops/rnn/reference.h"
#include "problems/tolerance.h"
#include "support/error.h"

namespace dnnshim::harness::rnn_family {

using rnn::Pass;

RnnProblem::RnnProblem(const Fields& given, Pass pass) : ScriptedProblem(given) {
  call.pass = pass == Pass::inference && given["mode"] == "training" ? Pass::training : pass;
  read_network();
  const rnn::Network& net = call.network;
  lengths = repeated_list(given, "lengths", call.batch, call.steps, call.steps);
  if (call.layout == rnn::Layout::packed) {
    std::ranges::sort(lengths, std::greater());
    if (lengths.front() != call.steps || lengths.back() == 0)
      throw Error("packed lengths must be from 1 to the steps, and include the steps");
  }

  add_input(sequences("x", net.input), given["data"]);
  add_weights();
  add_states("initial", "hx", "cx", false);
  if (is_forward()) {
    add_output(sequences("y", net.width_into(1)));
    add_states("final", "hy", "cy", true);
  } else {
    add_input(sequences("dy", net.width_into(1)), Data::Pattern::unit);
  }
  if (pass == Pass::backward_data) {
    add_states("dfinal", "dhy", "dcy", false);
    add_output(sequences("dx", net.input));
    add_states("dinitial", "dhx", "dcx", true);
  }
  if (pass == Pass::backward_weights)
    add_output(tensor_from(given, "dw", kVectorRows, {1, 1, net.weight_elements()}, call.type),
               call.adds_gradient);
  if (given["device_lengths"] == "yes")
    add_input(tensor_of_ints(given, "device_lengths", lengths), bytes_of_ints(lengths));

  constexpr double kMostProducts = 3e8;
  constexpr std::int64_t kLongestTape = 1 << 26;
  constexpr double kEpsilonsBetweenSides = 16;
  has_private_state = call.dropout > 0;
  if (has_private_state || products() > kMostProducts ||
      rnn::reference::Model::tape_length(call) > kLongestTape) {
    const auto terms = static_cast<double>(call.rows() + net.input + std::int64_t{net.gates()} * net.hidden);
    agreement = kEpsilonsBetweenSides * (facts_of(call.type).epsilon + factor_epsilon() +
                                         compute_facts(call.type).epsilon * std::sqrt(terms));
  }
}

void RnnProblem::read_network() {
  const Integers dims = integers_in(fields["dims"]);
  if (dims.size() != 3) throw Error("dims must be steps x batch x input");
  const auto size = [&](const char* key, std::int64_t least, std::int64_t most) {
    if (fields.count(key) < least || fields.count(key) > most)
      throw Error(key, " must be from ", least, " to ", most);
    return static_cast<int>(fields.count(key));
  };
  RnnDescriptor described{
      .cell = static_cast<cudnnRNNMode_t>(choice_of(fields, "cell")),
      .bias = static_cast<cudnnRNNBiasMode_t>(choice_of(fields, "bias")),
      .direction = size("directions", 1, 2) == 2 ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL,
      .input_mode = static_cast<cudnnRNNInputMode_t>(choice_of(fields, "input")),
      .input = static_cast<int>(dims[2]),
      .hidden = size("hidden", 1, INT32_MAX),
      .layers = size("layers", 1, 1 << 16)};
  described.projection =
      fields.count("projection") == 0 ? described.hidden : size("projection", 1, described.hidden);
  call.steps = static_cast<int>(dims[0]);
  call.batch = static_cast<int>(dims[1]);
  if (!rnn::is_countable(described) ||
      static_cast<double>(call.rows()) * described.layers * std::max(described.input, described.hidden) >
          0x1p37)
    throw Error("this RNN is too big for any memory");
  call.network = rnn::network_of(described);
  if (call.network.weight_elements() > INT32_MAX) throw Error("this RNN has more than 2^31 weights");
  if (call.network.skips_input && described.input != described.hidden)
    throw Error("with input=skip, the last of dims must equal hidden");
  if (described.cell != CUDNN_LSTM && (call.network.is_projected() || fields["clip"] != "no"))
    throw Error("only cell=lstm takes projection and clip");
  if (fields.number("clip_low") > fields.number("clip_high")) throw Error("clip_low is above clip_high");
  const double rate = static_cast<float>(fields.number("dropout"));
  if (rate < 0 || rate > 1) throw Error("dropout must be from 0 to 1");

  call.type = fields.type("type");
  call.layout = static_cast<rnn::Layout>(choice_of(fields, "order"));
  if (fields["clip"] != "no")
    call.clip = {true, fields["clip"] == "yes", fields.number("clip_low"), fields.number("clip_high")};
  call.dropout = call.pass != Pass::inference && described.layers > 1 ? rate : 0;
  call.allows_tensor_cores = fields["math"] != "fma";
  call.names_persistent_algorithm = fields["algo"] != "standard";
  call.adds_gradient = call.pass == Pass::backward_weights && fields["mode"] == "add";
  call.fill = is_forward() && fields["filled"] == "yes" ? round_to(call.type, fields.number("fill")) : 0;
}

Tensor RnnProblem::sequences(const char* name, int width) const {
  const RnnDataDescriptor described{cudnn_type(call.type),
                                    static_cast<cudnnRNNDataLayout_t>(call.layout),
                                    call.steps,
                                    call.batch,
                                    width,
                                    lengths};
  return tensor_from(fields, name, kVectorRows, dims_of(described.view().shape), call.type);
}

void RnnProblem::add_states(const char* key, const char* h, const char* c, bool are_outputs) {
  const rnn::Network& net = call.network;
  const auto add = [&](const char* name, int width) {
    const Tensor state = tensor_from(
        fields, name, kVectorRows, {std::int64_t{net.layers} * net.directions, call.batch, width}, call.type);
    are_outputs ? add_output(state) : add_input(state, Data::Pattern::unit);
  };
  if (fields[key] == "both" || fields[key] == "h") add(h, net.output);
  if ((fields[key] == "both" || fields[key] == "c") && net.cell == rnn::Cell::lstm) add(c, net.hidden);
}

// As frameworks start them: gates are neither flat nor saturated, and a ReLU's state does not grow.
void RnnProblem::add_weights() {
  constexpr double kBiasScale = 0.25;
  const rnn::Network& net = call.network;
  const Tensor w = tensor_from(fields, "w", kVectorRows, {1, 1, net.weight_elements()}, call.type);
  const double scale = 1 / std::sqrt(std::max(net.input, net.width_into(net.layers - 1)) + 4.0 * net.output);
  add_input(w, [unit = Data(w, Data::Pattern::unit, next_seed()), scale,
                biases = net.bias(0, 0, rnn::Part::input).offset](std::int64_t index) {
    return unit.at(index) * (index < biases ? scale : kBiasScale);
  });
}

double RnnProblem::products() const {
  return static_cast<double>(call.rows()) * static_cast<double>(call.network.weight_elements());
}

double RnnProblem::factor_epsilon() const {
  return call.type == ElementType::f32 && call.allows_tensor_cores ? kTf32Epsilon : 0;
}

double RnnProblem::sum_epsilon() const {
  return fields["compute"] == "f16" ? facts_of(ElementType::f16).epsilon : compute_facts(call.type).epsilon;
}

std::string_view RnnProblem::plan() const { return rnn::make_plan(call, kHopperFacts).name(); }

}  // namespace dnnshim::harness::rnn_family
