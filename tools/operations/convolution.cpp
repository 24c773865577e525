#include <algorithm>
#include <bit>

#include "observe/graph/convolution_words.h"
#include "ops/convolution/methods.h"
#include "problems/values.h"
#include "replay/convolution_problem.h"
#include "replay/saved_inputs.h"
#include "support/error.h"
#include "worker/library.h"

namespace dnnshim::harness {
namespace {

using namespace convolution;

// What frameworks state for memory from an allocator.
constexpr std::int64_t kStatedAlignment = 32;

std::string canonical_axes(const std::string& text) {
  const Integers sizes = integers_in(text);
  const auto is_valid = [](std::int64_t size) { return size >= 0 && size <= INT32_MAX; };
  if (sizes.empty() || sizes.size() > kMaxAxes || !std::all_of(sizes.begin(), sizes.end(), is_valid)) {
    throw Error("'", text,
                "' is not one whole number for each spatial dimension, such as 3x3, or one for all");
  }
  return integers_text(sizes);
}

void read_axes(const Fields& given, const std::string& key, std::int64_t Axis::*field, std::int64_t least,
               convolution::Problem& call) {
  const Integers sizes = integers_in(given[key]);
  if (sizes.size() != 1 && std::ssize(sizes) != call.axis_count) {
    throw Error(key, " has ", sizes.size(), " numbers, and dims has ", call.axis_count,
                " spatial dimensions");
  }
  for (int a = 0; a < call.axis_count; ++a) {
    call.axes[a].*field = sizes[a % sizes.size()];
    if (call.axes[a].*field < least) throw Error(key, "=", given[key], " holds a 0");
  }
}

convolution::Problem read_geometry(Direction direction, const Fields& given) {
  const Integers dims = integers_in(given["dims"]);
  if (dims.size() > 2 + kMaxAxes)
    throw Error("dims has ", dims.size(), " dimensions; a convolution takes 3 to 5");
  convolution::Problem call;
  call.direction = direction;
  call.batch = dims[0];
  call.channels = dims[1];
  call.filters = given.count("filters");
  call.groups = given.count("groups");
  if (call.filters < 1 || call.groups < 1 || call.channels % call.groups != 0 ||
      call.filters % call.groups != 0) {
    throw Error("groups=", call.groups, " must divide the ", call.channels,
                " channels and filters=", call.filters, ", and none may be 0");
  }
  call.axis_count = static_cast<int>(dims.size()) - 2;
  read_axes(given, "window", &Axis::window, 1, call);
  read_axes(given, "stride", &Axis::stride, 1, call);
  read_axes(given, "dilation", &Axis::dilation, 1, call);
  read_axes(given, "pad", &Axis::pad_before, 0, call);
  read_axes(given, given["pad_after"].empty() ? "pad" : "pad_after", &Axis::pad_after, 0, call);
  for (int a = 0; a < call.axis_count; ++a) {
    call.axes[a].size = dims[2 + a];
    if (call.axes[a].result_size() == 0)
      throw Error("window=", given["window"], " does not fit the padded image");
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

template <Direction kDirection>
Operation describe() {
  const graph::ConvolutionWords& words = graph::words_of(kDirection);
  const auto axes = [](const char* name, const char* fallback, bool always_shown = false) {
    return Key{name, Key::Kind::text, fallback, {}, always_shown, canonical_axes};
  };
  const Words types = {"f16", "bf16", "f32", "f64"};
  std::vector<Key> keys = tensor_keys({words.names.begin(), words.names.end()});
  keys.front().choices = types;
  const auto after_layout =
      std::find_if(keys.begin(), keys.end(), [](auto& key) { return key.name == "layout"; }) + 1;
  keys.insert(after_layout, {{"filters", Key::Kind::count, "1", {}, true},
                             axes("window", "1", true),
                             axes("pad", "0"),
                             axes("pad_after", ""),
                             axes("stride", "1"),
                             axes("dilation", "1"),
                             {"groups", Key::Kind::count, "1"},
                             {"flip", Key::Kind::word, "no", {"no", "yes"}},
                             {"compute", Key::Kind::word, "", types},
                             math_key(),
                             {"api", Key::Kind::word, "graph", {"graph", "legacy"}},
                             engine_key()});
  keys.insert(keys.end(), {{"alpha", Key::Kind::number, "1"},
                           {"beta", Key::Kind::number, "0"},
                           {"data", Key::Kind::data, "unit"},
                           {"seed", Key::Kind::count, "0"},
                           saved_inputs_key()});
  const auto make = [](const Fields& fields) -> std::unique_ptr<Problem> {
    return std::make_unique<ConvolutionProblem>(kDirection, fields);
  };
  // Random runs test dnnshim's own kernels, and it has none for this.
  return {words.operation, keys, make, nullptr, 0, {}};
}

}  // namespace

ConvolutionProblem::ConvolutionProblem(Direction direction, const Fields& given)
    : call(read_geometry(direction, given)), is_legacy(given["api"] == "legacy") {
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
  given_to_library = with_two_axes(call);
  job = {description_of(*this), call.math, parse_engine(given["engine"]), {1, 2, 3}, {}};
}

std::unique_ptr<Call> ConvolutionProblem::bind(Library& library) const {
  return is_legacy ? bind_legacy(*this, library) : job.bind(library);
}

Words ConvolutionProblem::engines(Library& library) const {
  return is_legacy ? legacy_algorithms(*this, library) : job.engines(library);
}

std::string_view ConvolutionProblem::plan() const {
  if (!is_legacy) return "forwarded";
  return methods()[choose(given_to_library, kHopperFacts, job.engine.index == 0 ? 0 : kAnyWorkspace).method]
      .name;
}

std::string ConvolutionProblem::call_source() const {
  return is_legacy ? legacy_source(*this) : job.source(tensors);
}

std::vector<Operation> convolution_operations() {
  return {describe<Direction::forward>(), describe<Direction::backward_data>(),
          describe<Direction::backward_filter>()};
}

}  // namespace dnnshim::harness
