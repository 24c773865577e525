#include <algorithm>
#include <cmath>

#include "core/data_type.h"
#include "graph/names.h"
#include "graph/text.h"
#include "graph/vocabulary.h"
#include "operations/common/keys.h"
#include "operations/graph/family.h"
#include "ops/convolution/fields.h"
#include "problems/saved_inputs.h"
#include "problems/tolerance.h"
#include "replay/backend_call.h"
#include "replay/graph_inputs.h"
#include "support/error.h"

namespace dnnshim::harness::graph_family {
namespace {

using graph::GraphTensor;

constexpr int kLeastRank = 3;

// Two right results differ by a few roundings of the coarsest type that the values pass through.
constexpr double kEpsilonsBetweenSides = 8;

bool is_fp8(cudnnDataType_t type) { return type == CUDNN_DATA_FP8_E4M3 || type == CUDNN_DATA_FP8_E5M2; }
bool is_boolean(cudnnDataType_t type) { return facts_of(type).kind == TypeFacts::boolean; }

Tensor::Bytes bytes_of(cudnnDataType_t type) {
  if (type == CUDNN_DATA_FP8_E4M3) return Tensor::Bytes::e4m3;
  if (type == CUDNN_DATA_FP8_E5M2) return Tensor::Bytes::e5m2;
  if (type == CUDNN_DATA_UINT8 || type == CUDNN_DATA_FP8_E8M0 || type == CUDNN_DATA_FP8_E5M3)
    return Tensor::Bytes::uint8;
  const bool is_exact = is_boolean(type) || type == CUDNN_DATA_INT32 || type == CUDNN_DATA_INT64;
  return is_exact ? Tensor::Bytes::exact : Tensor::Bytes::int8;
}

// Any other type is carried as its bytes, and any other layout as one stretch of memory.
Tensor buffer_of(const GraphTensor& given) {
  Tensor tensor;
  tensor.file_name = given.name();
  tensor.type = to_element_type(given.type).value_or(ElementType::int8);
  tensor.bytes = bytes_of(given.type);
  tensor.row_dimensions = ~0U;
  tensor.is_input = given.is_read;
  tensor.is_output = given.is_written;
  const bool keeps_shape = given.is_plain() && graph::element_bytes(given.type) == size_of(tensor.type);
  const Integers dims = keeps_shape ? dims_of(given.shape) : Integers{given.bytes() / size_of(tensor.type)};
  tensor.shape.rank = std::max(static_cast<int>(dims.size()), kLeastRank);
  for (int d = 0; d < tensor.shape.rank; ++d) {
    tensor.shape.dims[d] = d < std::ssize(dims) ? dims[d] : 1;
    tensor.strides[d] = keeps_shape && tensor.shape.dims[d] > 1 ? given.strides[d] : 1;
  }
  return tensor;
}

// PyTorch states a batch stride of INT_MAX for a ragged tensor, where it means nothing.
void limit_ragged_batch(GraphTensor& tensor) {
  if (!tensor.has_gaps || tensor.shape.rank != 4 || tensor.strides[0] != INT32_MAX || tensor.bytes() == 0)
    return;
  tensor.strides[0] = 1;
  for (int d = 1; d < 4; ++d)
    tensor.strides[0] = std::max(tensor.strides[0],
                                 tensor.shape.dims[d] * std::min<std::int64_t>(tensor.strides[d], INT32_MAX));
}

// For an input that is not floating, and whose values were not recorded. An index of 0 is always in range.
Data byte_data(const Tensor& tensor, cudnnDataType_t type, std::uint64_t seed) {
  return Data(tensor, [type, seed](std::int64_t index) -> double {
    const std::uint64_t bits = hash(seed, index);
    if (is_boolean(type)) return bits % 4 != 0;
    if (type == CUDNN_DATA_FP8_E8M0) return 127;      // a scale of 1
    if (type == CUDNN_DATA_FP8_E5M3) return 15 << 3;  // the same
    // Between 1/8 and 2, of either sign, in both formats.
    if (is_fp8(type)) return static_cast<std::int8_t>((0x30 + bits % 16) | (bits & 0x80));
    return graph::element_bytes(type) == 1 ? static_cast<double>(bits % 8) : 0;
  });
}

double coarsest_epsilon(const graph::Description& description, convolution::Math math) {
  double epsilon = DBL_EPSILON;
  for (const graph::Node& node : description.nodes) {
    const auto type = static_cast<cudnnDataType_t>(node.integer(CUDNN_ATTR_TENSOR_DATA_TYPE, -1));
    if (type == CUDNN_DATA_FLOAT && math != convolution::Math::fma) epsilon = std::max(epsilon, kTf32Epsilon);
    if (is_fp8(type)) epsilon = std::max(epsilon, 0x1p-5);  // a rare flip of one rounding, in a long sum
    if (is_floating(type)) epsilon = std::max(epsilon, facts_of(type).epsilon);
  }
  // A long sum in f32 or f64 loses more to its order than to its last rounding.
  return epsilon < kTf32Epsilon ? 64 * epsilon : epsilon;
}

bool is_used_as_input(const graph::Description& description, std::int64_t uid) {
  for (const graph::Node* operation : description.operations()) {
    for (const graph::Attribute& attribute : operation->attributes) {
      const graph::Node* tensor = description.child(*operation, attribute.name);
      if (tensor != nullptr && tensor->integer(CUDNN_ATTR_TENSOR_UNIQUE_ID, ~uid) == uid &&
          !graph::is_output_of(*operation, attribute.name))
        return true;
    }
  }
  return false;
}

// The offsets of a ragged input are data, which could send the referee outside the tensor.
bool keeps_in_bounds(const graph::Lowered& lowered, const std::vector<GraphTensor>& tensors,
                     const TensorValues& values) {
  return std::ranges::all_of(lowered.values, [&](const graph::Value& value) {
    const auto* ragged = value.as<graph::RaggedInput>();
    if (ragged == nullptr) return true;
    const graph::Value* table = &lowered.values[value.inputs[0]];
    if (table->as<graph::Reshape>()) table = &lowered.values[table->inputs[0]];
    const auto* input = table->as<graph::Input>();
    if (input == nullptr || !values.contains(lowered.bindings[input->binding].uid) ||
        !TensorLayout{table->shape, input->strides}.is_packed())
      return false;
    const auto offset = [&](int, const Coordinates& at) {
      return graph::load_as<double>(table->type, values.at(lowered.bindings[input->binding].uid).data(),
                                    at[0]);
    };
    const std::int64_t span =
        std::ranges::find(tensors, lowered.bindings[ragged->binding].uid, &GraphTensor::uid)->span();
    Coordinates last{0, value.shape.dims[1] - 1, value.shape.dims[2] - 1, value.shape.dims[3] - 1};
    const int rows = ragged->raggedness.row_axis;
    for (; last[0] < value.shape.dims[0]; ++last[0]) {
      for (last[rows] = 0; last[rows] < value.shape.dims[rows]; ++last[rows]) {
        if (ragged->raggedness.offset_of(last, offset) >= span) return false;
      }
    }
    return true;
  });
}

// All that it knows is that an output should be finite.
class NoReferee final : public Referee {
 public:
  explicit NoReferee(const Problem& problem) : problem_(problem) {}

  void expect(int tensor, std::int64_t /*first*/, std::span<Expected> expected) override {
    const double tolerance = problem_.tensors[tensor].is_scratch ? HUGE_VAL : DBL_MAX;
    std::fill(expected.begin(), expected.end(), Expected{0, DBL_MAX, tolerance});
  }

 private:
  const Problem& problem_;
};

class GraphProblem final : public Problem {
 public:
  explicit GraphProblem(const Fields& given)
      : job_{parse_nodes(given["nodes"]), math_in(given), parse_engine(given["engine"]), {}, {}} {
    const graph::Description& description = job_.description;
    if (const std::string cause = graph::why_not_replayable(description); !cause.empty()) {
      throw Error("the graph cannot be replayed: ", cause);
    }
    std::vector<GraphTensor> listed = graph::tensors_of(description);
    std::ranges::for_each(listed, limit_ragged_batch);
    graph::Lowered lowered;
    is_lowered_ = graph::lower(description, lowered).ok();
    // An output is read too if it is blended with what it held.
    for (const graph::Value& value : lowered.values) {
      for (GraphTensor& tensor : listed)
        tensor.is_read |=
            value.as<graph::Input>() && tensor.uid == lowered.bindings[value.as<graph::Input>()->binding].uid;
    }
    const TensorValues values = parse_values(given["scalars"] + ";" + given["values"], listed);
    const auto distributions = sane_distributions(description, values);

    const graph::Names names(description, lowered);

    // Attention's backward pass keeps sums in tensors that its engine lays out as it likes.
    const bool has_scratch = names.operations == "attention_backward" || is_attention_backward(description);
    const auto is_scratch = [&](const GraphTensor& tensor) {
      return has_scratch && !tensor.is_read && is_used_as_input(description, tensor.uid);
    };
    const auto importance = [&](const GraphTensor& tensor) {
      return tensor.is_written && !is_scratch(tensor) ? tensor.bytes() : 0;
    };
    std::stable_sort(listed.begin(), listed.end(),
                     [&](auto& a, auto& b) { return importance(a) > importance(b); });

    for (const GraphTensor& one : listed) {
      const auto recorded = values.find(one.uid);
      if (one.is_by_value) {
        // A trace leaves seeds out, and any will do.
        if (recorded == values.end() && one.type != CUDNN_DATA_INT64)
          throw Error(one.name(), " is passed by value, and is not among the scalars");
        job_.host_values[one.uid] =
            recorded == values.end() ? std::vector<std::byte>(one.bytes()) : recorded->second;
        continue;
      }
      job_.uids.push_back(one.uid);
      Tensor& tensor = tensors.emplace_back(buffer_of(one));
      tensor.name = names.of(one);
      const std::uint64_t seed = hash(given.count("seed"), one.uid);
      if (is_scratch(one)) {
        tensor.is_scratch = tensor.is_input = true;
        data.emplace_back(tensor, [](std::int64_t) { return 0.0; });
      } else if (recorded != values.end()) {
        const auto bytes = std::make_shared<const std::vector<std::byte>>(recorded->second);
        data.push_back(data_in_memory(tensor, {bytes, bytes->data()}));
      } else if (!is_floating(one.type)) {
        data.push_back(byte_data(tensor, one.type, seed));
      } else if (distributions.contains(one.uid)) {
        data.emplace_back(tensor,
                          [unit = Data(tensor, Data::Pattern::unit, seed), to = distributions.at(one.uid)](
                              std::int64_t index) { return to.centre + to.width * unit.at(index); });
      } else {
        data.emplace_back(tensor, Data::Pattern::unit, seed);
      }
    }
    const double epsilon = coarsest_epsilon(description, job_.math);
    has_private_state = lowered.has_private_state;
    // A dropout mask has a distribution to go by, but cuDNN's pooling index has a format of its own.
    if (is_lowered_ && (!has_private_state || lowered.has<graph::Random>()) &&
        keeps_in_bounds(lowered, listed, values))
      judge_ = make_judge(*this, job_, std::move(lowered), epsilon);
    if (judge_ == nullptr || has_private_state) agreement = kEpsilonsBetweenSides * epsilon;
  }

  std::unique_ptr<Referee> referee() const override {
    return judge_ != nullptr ? referee_of(*judge_) : std::make_unique<NoReferee>(*this);
  }
  std::optional<std::vector<Fields>> simpler() const override {
    if (!fields.has("nodes")) return std::nullopt;
    return simpler_graphs(job_.description, fields);
  }
  std::unique_ptr<Call> bind(Library& library) const override { return job_.bind(library); }
  Words engines(Library& library) const override { return job_.engines(library); }
  std::string_view plan() const override { return is_lowered_ ? "graph" : "forwarded"; }
  std::string call_source() const override { return job_.source(tensors); }

  const BackendJob& job() const { return job_; }

 private:
  BackendJob job_;
  bool is_lowered_ = false;
  std::shared_ptr<const Judge> judge_;
};

}  // namespace

std::unique_ptr<Problem> make_graph_problem(const Fields& fields) {
  return std::make_unique<GraphProblem>(fields);
}

const BackendJob& job_of(const Problem& graph_problem) {
  return dynamic_cast<const GraphProblem&>(graph_problem).job();
}

void set_graph(const graph::Description& description, Fields& fields) {
  const std::vector<GraphTensor> tensors = graph::tensors_of(description);
  const GraphTensor& main = *graph::main_tensor(tensors);
  graph::Lowered lowered;
  (void)graph::lower(description, lowered);
  fields.values["operations"] = graph::Names(description, lowered).operations;
  fields.values["type"] = graph::word_for(graph::data_type_words(), main.type);
  fields.values["dims"] = joined(main.stated_dims);
  fields.values["nodes"] = graph::nodes_text(description);
}

std::vector<Operation> operations() {
  const auto text = [](const char* name) { return Key{name, Key::Kind::text, ""}; };
  // The first three are for the reader, and for --filter.
  Keys keys = {text("operations"),   text("type"),      text("dims"),    convolution::math_key(),
               engine_key(),         text("nodes"),     text("scalars"), text("values"),
               count_key("seed", 0), saved_inputs_key()};
  read_with(canonical_engine, "engine", keys);
  return {{"graph", keys, make_graph_problem, draw, 1, {}}};
}

}  // namespace dnnshim::harness::graph_family
