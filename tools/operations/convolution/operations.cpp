#include <algorithm>
#include <bit>

#include "observe/graph/convolution_words.h"
#include "operations/common/keys.h"
#include "operations/convolution/family.h"
#include "ops/convolution/dense/plan.h"
#include "ops/convolution/depthwise/plan.h"
#include "ops/convolution/methods.h"
#include "problems/saved_inputs.h"
#include "problems/values.h"
#include "replay/backend_plan.h"
#include "replay/convolution_problem.h"
#include "support/error.h"
#include "worker/library.h"

namespace dnnshim::harness {
namespace {

using namespace convolution;

// What frameworks state for memory from an allocator.
constexpr std::int64_t kStatedAlignment = 32;

constexpr const char* kFusedOperation = "convolution_bias_activation";

// Values of `engine` for which a timing races several: of both interfaces, or the legacy algorithms alone.
const Words kRaces = {"fastest", "find"};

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

convolution::Problem with_two_axes(convolution::Problem call) {
  if (call.axis_count > 1) return call;
  call.axis_count = 2;
  call.axes = {Axis{}, call.axes[0]};
  for (int t = 0; t < kTensors; ++t) {
    Strides& strides = call.strides[t];
    strides[3] = strides[2];
    strides[2] = std::min<std::int64_t>(strides[3] * call.shape(t).dims[3], INT32_MAX);
  }
  return call;
}

graph::Description description_of(const ConvolutionProblem& problem) {
  const convolution::Problem& call = problem.given_to_library;
  const graph::ConvolutionWords& words = graph::words_of(call.direction);
  const auto scalar = [&](int name, double value) {
    return graph::Attribute{name,
                            call.compute_type == ElementType::f64 ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT,
                            {std::bit_cast<std::int64_t>(value)}};
  };
  const auto axes = [&](int name, std::int64_t Axis::*field) {
    graph::Attribute attribute{name, CUDNN_TYPE_INT64, {}};
    for (int a = 0; a < call.axis_count; ++a) attribute.values.push_back(call.axes[a].*field);
    return attribute;
  };
  std::vector<graph::Node> nodes;
  graph::Node operation{words.descriptor, {scalar(words.alpha, call.alpha), scalar(words.beta, call.beta)}};
  const auto add_part = [&](int name, graph::Node node) {
    operation.attributes.push_back({name, CUDNN_TYPE_BACKEND_DESCRIPTOR, {std::ssize(nodes)}});
    nodes.push_back(std::move(node));
  };
  for (int t = 0; t < kTensors; ++t) {
    const Shape shape = call.shape(t);
    const std::int64_t offset = problem.tensors[problem.position_of(t)].misalignment * size_of(call.type);
    const std::int64_t alignment = 1 << std::countr_zero<std::uint64_t>(offset | kStatedAlignment);
    add_part(
        words.tensors[t],
        {CUDNN_BACKEND_TENSOR_DESCRIPTOR,
         {{CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, {cudnn_type(call.type)}},
          {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, {&shape.dims[0], &shape.dims[shape.rank]}},
          {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, {&call.strides[t][0], &call.strides[t][shape.rank]}},
          {CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, {1 + problem.position_of(t)}},
          {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, {alignment}}}});
  }
  add_part(words.geometry,
           {CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
            {{CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, {cudnn_type(call.compute_type)}},
             {CUDNN_ATTR_CONVOLUTION_CONV_MODE,
              CUDNN_TYPE_CONVOLUTION_MODE,
              {call.flips_filter ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION}},
             {CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, {call.axis_count}},
             axes(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, &Axis::pad_before),
             axes(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, &Axis::pad_after),
             axes(CUDNN_ATTR_CONVOLUTION_DILATIONS, &Axis::dilation),
             axes(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, &Axis::stride)}});
  nodes.push_back(operation);
  nodes.push_back({CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
                   {{CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, {std::ssize(nodes) - 1}},
                    {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, {0}}}});
  return {nodes};
}

void check_legacy(const convolution::Problem& call, const Fields& given) {
  for (const Axis& axis : call.axes) {
    if (axis.pad_before != axis.pad_after) throw Error("api=legacy pads both ends alike; take pad_after out");
  }
  const std::string key = concat(graph::words_of(call.direction).names[kFilter], ".strides");
  if (!integers_in(given[key]).empty()) throw Error("with api=legacy, ", key, " is nchw or nhwc");
}

std::string canonical_engine_or_race(const std::string& text) {
  return is_among(lower_case(text), kRaces) ? lower_case(text) : engine_key().canonical(text);
}

// Methods with several plans are named by those.
Words plan_names() {
  Words names = {"depthwise_channels", "depthwise_planes", "depthwise_wide", "depthwise_direct",
                 "dense_planes",       "dense_images",     "dense_gathered"};
  for (const Method& method : methods()) {
    if (method.name != "depthwise") names.emplace_back(method.name);
  }
  return names;
}

template <Direction kDirection, bool kIsFused = false>
Operation describe() {
  const graph::ConvolutionWords& words = graph::words_of(kDirection);
  Words names(words.names.begin(), words.names.end());
  if (kIsFused) names.emplace_back("z");
  const Words types = {"f16", "bf16", "f32", "f64"};
  Keys keys = tensor_keys(names);
  keys.front().choices = types;
  Key engine = engine_key();
  engine.canonical = canonical_engine_or_race;
  const auto after_layout =
      std::find_if(keys.begin(), keys.end(), [](auto& key) { return key.name == "layout"; }) + 1;
  keys.insert(after_layout,
              {{"filters", Key::Kind::count, "1", {}, true},
               axes_key("window", "1", true),
               axes_key("pad", "0"),
               axes_key("pad_after", ""),
               axes_key("stride", "1"),
               axes_key("dilation", "1"),
               {"groups", Key::Kind::count, "1"},
               word_key("flip", "no yes"),
               {"compute", Key::Kind::word, "", types},
               math_key(),
               kIsFused ? word_key("activation", "relu identity") : word_key("api", "graph legacy"),
               engine});
  if (kIsFused) keys.push_back(in_place_key());
  keys.insert(keys.end(), {{"alpha", Key::Kind::number, "1"},
                           {"beta", Key::Kind::number, "0"},
                           {"data", Key::Kind::data, "unit"},
                           {"seed", Key::Kind::count, "0"},
                           saved_inputs_key()});
  const auto make = [](const Fields& fields) -> std::unique_ptr<Problem> {
    return std::make_unique<ConvolutionProblem>(kDirection, fields);
  };
  const auto draw = [](Random& random, std::int64_t elements, Fields& fields) {
    const auto& parts = graph::words_of(kDirection).names;
    draw_convolution(random, elements, {parts.begin(), parts.end()}, fields);
  };
  return {kIsFused ? kFusedOperation : words.operation, keys, make, draw, kIsFused ? 3 : 6, plan_names()};
}

}  // namespace

ConvolutionProblem::ConvolutionProblem(Direction direction, const Fields& given)
    : call(read_geometry(direction, given)),
      is_fused(given.has("activation")),
      is_legacy(is_fused || given["api"] == "legacy") {
  call.type = given.type("type");
  call.compute_type = call.type == ElementType::f64 ? ElementType::f64 : ElementType::f32;
  if (!given["compute"].empty()) call.compute_type = given.type("compute");
  call.math = math_in(given);
  call.flips_filter = given["flip"] == "yes";
  call.alpha = Scalar(call.type, given.number("alpha")).value();
  call.beta = Scalar(call.type, given.number("beta")).value();
  if (is_legacy) check_legacy(call, given);

  tensors.resize(kTensors);
  for (int t = 0; t < kTensors; ++t) {
    const Shape shape = call.shape(t);
    Fields own = given;
    own.values["dims"] = integers_text({&shape.dims[0], &shape.dims[shape.rank]});
    Tensor& tensor = tensors[position_of(t)] = tensor_from(own, graph::words_of(direction).names[t], ~0U);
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
  given_to_library = with_two_axes(call);
  const std::string engine = is_among(given["engine"], kRaces) ? kHeuristicEngine : given["engine"];
  job = {description_of(*this), call.math, parse_engine(engine), {1, 2, 3}, {}};
}

void ConvolutionProblem::add_addends(const Fields& given) {
  const auto add = [&](const char* name, const Integers& dims) {
    tensors.push_back(tensor_from(given, name, ~0U, dims, call.type));
    tensors.back().is_input = true;
    data.emplace_back(tensors.back(), "unit", hash(given.count("seed"), data.size()));
  };
  const Shape result = call.shape(kResult);
  Integers one_per_channel(result.rank, 1);
  one_per_channel[1] = call.filters;
  add("bias", one_per_channel);
  if (given["inplace"] == "yes") {
    if (!given["z.strides"].empty() || given.count("z.offset") != 0)
      throw Error("with inplace=yes, z lies where y does, and takes no strides or offset");
    return;
  }
  prior = static_cast<int>(tensors.size());
  add("z", {result.dims.begin(), result.dims.begin() + result.rank});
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
  if (!is_legacy) return "forwarded";
  const Choice choice = choose(given_to_library, kHopperFacts, job.engine.index == 0 ? 0 : kAnyWorkspace);
  const std::string_view method = methods()[choice.method].name;
  if (method == "dense") return name_of(dense::make_plan(given_to_library, kHopperFacts).value());
  if (method != "depthwise") return method;
  const bool may_walk = std::ranges::none_of(tensors, &Tensor::misalignment);
  const std::optional<depthwise::Plan> plan = depthwise::make_plan(given_to_library, kHopperFacts, may_walk);
  return plan ? name_of(plan->kernel) : methods().back().name;
}

std::string ConvolutionProblem::call_source() const {
  return is_legacy ? legacy_source(*this) : job.source(tensors);
}

std::vector<Operation> convolution_operations() {
  return {describe<Direction::forward>(),
          describe<Direction::backward_data>(),
          describe<Direction::backward_filter>(),
          describe<Direction::forward, true>(),
          bias_gradient_operation(),
          columns_operation()};
}

}  // namespace dnnshim::harness
