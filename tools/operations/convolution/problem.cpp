#include <algorithm>

#include "operations/common/keys.h"
#include "operations/convolution/family.h"
#include "ops/convolution/dense/plan.h"
#include "ops/convolution/depthwise/plan.h"
#include "ops/convolution/methods.h"
#include "ops/convolution/precision.h"
#include "replay/backend_plan.h"
#include "replay/convolution_problem.h"
#include "support/error.h"
#include "worker/library.h"

namespace dnnshim::harness {
namespace {

using namespace convolution;

// As many as PyTorch tries in its benchmark mode.
constexpr std::size_t kEnginesToRace = 10;

convolution::Problem read_geometry(Direction direction, const Fields& given) {
  convolution::Problem call;
  call.direction = direction;
  read_convolution_axes(given, call);
  call.filters = given.count("filters");
  call.groups = given.count("groups");
  if (call.filters < 1 || call.groups < 1 || call.channels % call.groups != 0 ||
      call.filters % call.groups != 0) {
    throw Error("groups=", call.groups, " must divide the ", call.channels,
                " channels and filters=", call.filters, ", and none may be 0");
  }
  return call;
}

convolution::Problem as_given(convolution::Problem call) {
  if (call.axis_count > 1) return call;
  for (int t = 0; t < kTensors; ++t)
    call.strides[t] = with_two_axes({call.shape(t), call.strides[t]}).strides;
  call.axis_count = 2;
  call.axes = {Axis{}, call.axes[0]};
  return call;
}

void check_legacy(const convolution::Problem& call, const Fields& given) {
  for (const Axis& axis : call.axes) {
    if (axis.pad_before != axis.pad_after) throw Error("api=legacy pads both ends alike; take pad_after out");
  }
  const std::string key = concat(Described{call.direction}.name(kFilter), ".strides");
  if (!integers_in(given[key]).empty()) throw Error("with api=legacy, ", key, " is nchw or nhwc");
}

}  // namespace

ConvolutionProblem::ConvolutionProblem(Direction direction, const Fields& given)
    : call(read_geometry(direction, given)),
      is_fused(given.has("activation")),
      is_legacy(is_fused || given["api"] == "legacy") {
  call.type = given.type("type");
  call.compute_type = compute_type_of(call.type);
  if (!given["compute"].empty()) call.compute_type = given.type("compute");
  call.math = math_in(given);
  call.flips_filter = given["flip"] == "yes";
  call.alpha = scalar_of(given, "alpha");
  call.beta = scalar_of(given, "beta");
  if (is_legacy) check_legacy(call, given);
  if (call.type == ElementType::int8 && !(is_legacy && given["compute"].empty()))
    throw Error("type=int8 needs api=legacy, and takes no compute type: its sums are in int32");

  tensors.resize(kTensors);
  for (int t = 0; t < kTensors; ++t) {
    Tensor& tensor = tensors[position_of(t)] =
        tensor_from(given, Described{direction}.name(t), ~0U, dims_of(call.shape(t)), call.type);
    tensor.is_output = t == call.output();
    tensor.is_input = !tensor.is_output || call.beta != 0;
    call.strides[t] = tensor.strides;
  }
  // The pattern goes to the activations or their gradient, and never to the filter.
  const int patterned = position_of(direction == Direction::backward_data ? kResult : kImage);
  for (int t = 0; t < kTensors; ++t) {
    data.emplace_back(tensors[t], t == patterned ? given["data"] : "unit", hash(given.count("seed"), t));
  }
  if (is_fused) add_addends(given);
  given_to_library = as_given(call);
  const std::string engine = is_among(given["engine"], kRaces) ? kHeuristicEngine : given["engine"];
  job = {graph_of(*this), call.math, parse_engine(engine), {1, 2, 3}, {}};
}

void ConvolutionProblem::add_addends(const Fields& given) {
  const auto add = [&](const char* name, const Integers& dims, ElementType type) {
    tensors.push_back(tensor_from(given, name, ~0U, dims, type));
    tensors.back().is_input = true;
    data.emplace_back(tensors.back(), "unit", hash(given.count("seed"), data.size()));
  };
  const Shape result = call.shape(kResult);
  Integers one_per_channel(result.rank, 1);
  one_per_channel[1] = call.filters;
  add("bias", one_per_channel, call.bias_type());
  if (given["inplace"] == "yes") {
    if (!given["z.strides"].empty() || given.count("z.offset") != 0)
      throw Error("with inplace=yes, z lies where y does, and takes no strides or offset");
    return;
  }
  prior = static_cast<int>(tensors.size());
  add("z", dims_of(result), call.type);
  tensors.front().is_input = false;
}

Problems ConvolutionProblem::contenders(Library& library) const {
  if (!is_among(fields["engine"], kRaces)) return {};
  Problems problems;
  const auto add = [&](const char* api, const std::string& engine) {
    Fields own = fields;
    if (!is_fused) own.values["api"] = api;
    own.values["engine"] = engine;
    problems.push_back(make_problem(own));
  };
  if (!is_fused && fields["engine"] == kRaces.front()) {
    for (const std::string& engine :
         BackendPlan(library, job.description, call.math).first_choices(kEnginesToRace))
      add("graph", engine);
  }
  // Algorithm 0 is seldom the fastest, and is dropped soonest if it comes last.
  const Words algorithms = is_legacy ? legacy_algorithms(*this, library) : Words();
  std::for_each(algorithms.rbegin(), algorithms.rend(),
                [&](const std::string& algorithm) { add("legacy", algorithm); });
  return problems;
}

std::unique_ptr<Call> ConvolutionProblem::bind(Library& library) const {
  return is_legacy ? bind_legacy(*this, library) : job.bind(library);
}

Words ConvolutionProblem::engines(Library& library) const {
  return is_legacy ? legacy_algorithms(*this, library) : job.engines(library);
}

std::string_view ConvolutionProblem::plan() const {
  const bool is_exact =
      keeps_true_f32(given_to_library) || (is_legacy && job.engine.index >= 0 &&
                                           !may_use_tf32(call.direction, static_cast<int>(job.engine.index)));
  const Choice choice = choose(is_exact ? in_true_f32(given_to_library) : given_to_library, kHopperFacts,
                               is_legacy && job.engine.index == 0 ? kModestWorkspace : kAnyWorkspace);
  const std::string_view method = methods()[choice.method].name;
  if (method == "dense")
    return name_of(dense::make_plan(dense::form_of(given_to_library, kHopperFacts), kHopperFacts).value());
  if (method == "halo_after_dense") return "halo";
  if (method != "depthwise") return method;
  const bool may_slide = std::ranges::none_of(tensors, &Tensor::misalignment);
  const std::optional<depthwise::Plan> plan = depthwise::make_plan(given_to_library, kHopperFacts, may_slide);
  return plan ? name_of(plan->kernel) : methods().back().name;
}

std::string ConvolutionProblem::call_source() const {
  return is_legacy ? legacy_source(*this) : job.source(tensors);
}

}  // namespace dnnshim::harness
