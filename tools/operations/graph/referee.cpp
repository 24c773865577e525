#include <algorithm>
#include <mutex>

#include "graph/interpreter.h"
#include "operations/graph/family.h"

namespace dnnshim::harness::graph_family {
namespace {

// In the interpreter's terms, of which a core takes about 2^24 a second.
constexpr double kJudgedWhole = 0x1p24;
constexpr double kSampleTerms = 0x1p24;
constexpr double kDearestElement = 0x1p26;
constexpr std::int64_t kFewestJudged = 16;

constexpr std::int64_t kMostInputBytes = std::int64_t{2} << 30;
constexpr std::int64_t kMostMappedElements = 1 << 24;

// In epsilons of the graph's coarsest type, for an engine that says it is inexact, as Winograd's are.
constexpr double kInexactEpsilons = 16;

constexpr Expected kAnything{.tolerance = HUGE_VAL, .may_be_unwritten = true};

// What the threads that judge one problem share.
struct Inputs {
  std::vector<std::vector<std::byte>> buffers;
  std::vector<const void*> addresses;
  std::map<int, Integers>
      element_at;                 // for a tensor that is carried flat: each offset's row-major index, or -1
  std::map<int, double> typical;  // the root mean square of an output
  double typical_tolerance = HUGE_VAL;
};

Coordinates row_major_coordinates(std::int64_t index, const Shape& shape) {
  Coordinates at{};
  for (int d = shape.rank; d-- > 0; index /= shape.dims[d]) at[d] = index % shape.dims[d];
  return at;
}

Expected expected_real(graph::Estimate exact, const TypeFacts& type) {
  const double size = std::max(std::abs(exact.value), type.smallest_normal);
  if (!std::isfinite(exact.value)) return {exact.value, 1, std::isinf(exact.deviation) ? HUGE_VAL : 0};
  const double flushed = type.smallest_normal <= FLT_MIN ? type.smallest_normal : 0;
  const double tolerance = graph::kDeviations * exact.deviation + type.epsilon * size + flushed;
  if (size - tolerance > type.largest) return {std::copysign(HUGE_VAL, exact.value)};
  return {exact.value, size + exact.deviation / type.epsilon,
          size + tolerance > type.largest ? HUGE_VAL : tolerance};
}

// Every other type is carried as its bytes. One of a wider integer is judged only if rounding cannot move it.
Expected expected_byte(graph::Estimate exact, cudnnDataType_t type, std::int64_t byte) {
  const double reach = graph::kDeviations * exact.deviation;
  if (std::isnan(exact.value) || std::isinf(reach)) return kAnything;
  std::array<std::array<std::int8_t, sizeof(double)>, 2> ends{};
  for (const int end : {0, 1}) {
    std::int64_t element = 0;
    graph::store_as(type, &element, 0, exact.value + (end == 0 ? -reach : reach));
    ends[end] = std::bit_cast<std::array<std::int8_t, sizeof element>>(element);
  }
  const double low = ends[0][byte];
  const double high = ends[1][byte];
  const bool is_ordered = type == CUDNN_DATA_INT8 || (facts_of(type).bytes() == 1 && (low < 0) == (high < 0));
  const bool may_be_zero = facts_of(type).kind != TypeFacts::integer && std::abs(exact.value) <= reach;
  if ((ends[0] != ends[1] && !is_ordered) ||
      (may_be_zero && (reach > 0 || facts_of(type).kind == TypeFacts::real)))
    return kAnything;
  return {(low + high) / 2, 1, std::abs(high - low) / 2};
}

}  // namespace

class Judge {
 public:
  Judge(const Problem& judged, const BackendJob& backend_job, graph::Lowered lowered, double epsilon)
      : problem(judged),
        job(backend_job),
        graph(std::move(lowered)),
        cost(cost_of(graph)),
        coarsest_epsilon(epsilon) {
    for (const graph::Output& output : graph.outputs) {
      if (const int tensor = tensor_of(output.binding); !problem.tensors[tensor].is_scratch)
        outputs[tensor] = &output;
    }
  }

  int tensor_of(int binding) const {
    return static_cast<int>(std::ranges::find(job.uids, graph.bindings[binding].uid) - job.uids.begin());
  }

  // Whether the tensor's coordinates are those of the value.
  bool is_direct(int tensor) const {
    const graph::Output& output = *outputs.at(tensor);
    const Tensor& buffer = problem.tensors[tensor];
    Shape shape = graph.values[output.value].shape;
    while (shape.rank < buffer.shape.rank) shape.dims[shape.rank++] = 1;
    return output.offsets == graph::kAbsent && shape == buffer.shape &&
           buffer.has_strides(output.layout.strides) &&
           facts_of(graph.bindings[output.binding].type).bytes() == size_of(buffer.type);
  }

  graph::Interpreter interpreter(const Inputs& inputs) const {
    using Use = graph::Interpreter::Use;
    return {graph, inputs.addresses, job.math == convolution::Math::fma ? Use::referee : Use::tf32_referee};
  }

  // They live only while some referee does, since a problem may be kept long after it was judged.
  std::shared_ptr<const Inputs> inputs() const {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<const Inputs> shared = inputs_.lock();
    if (shared == nullptr) inputs_ = shared = make_inputs();
    return shared;
  }

  const Problem& problem;
  const BackendJob& job;
  graph::Lowered graph;
  Cost cost;
  double coarsest_epsilon;
  std::map<int, const graph::Output*> outputs;

 private:
  std::shared_ptr<Inputs> make_inputs() const {
    auto inputs = std::make_shared<Inputs>();
    for (int b = 0; b < std::ssize(graph.bindings); ++b) {
      std::vector<std::byte>& bytes = inputs->buffers.emplace_back();
      if (graph.bindings[b].is_by_value) {
        bytes = job.host_values.at(graph.bindings[b].uid);
      } else if (const Tensor& tensor = problem.tensors[tensor_of(b)]; tensor.is_input) {
        bytes.resize(tensor.span() * size_of(tensor.type));
        write_input(problem, tensor_of(b), {tensor.first_offset(), tensor.first_offset() + tensor.span()},
                    bytes.data());
      }
      inputs->addresses.push_back(bytes.data());
    }
    graph::Interpreter probe = interpreter(*inputs);
    for (const auto& [tensor, output] : outputs) {
      if (!is_direct(tensor)) inputs->element_at[tensor] = map_offsets(probe, tensor);
      const Shape& shape = graph.values[output->value].shape;
      const std::int64_t probes = std::clamp<std::int64_t>(
          static_cast<std::int64_t>(kSampleTerms / cost.one_element / 8), 1, kFewestJudged);
      double squares = 0;
      for (std::int64_t k = 0; k < probes; ++k) {
        const graph::Estimate exact = probe.unrounded(
            output->value,
            row_major_coordinates(static_cast<std::int64_t>(hash(0, k) % shape.elements()), shape));
        if (std::isfinite(exact.value)) squares += exact.value * exact.value / static_cast<double>(probes);
        if (exact.deviation > 0)
          inputs->typical_tolerance =
              std::min(inputs->typical_tolerance, graph::kDeviations * exact.deviation);
      }
      inputs->typical[tensor] = std::sqrt(squares);
    }
    return inputs;
  }

  Integers map_offsets(graph::Interpreter& probe, int tensor) const {
    const graph::Output& output = *outputs.at(tensor);
    const Shape& shape = graph.values[output.value].shape;
    Integers elements(problem.tensors[tensor].span(), -1);
    for (std::int64_t index = 0; index < shape.elements(); ++index) {
      const std::int64_t offset = probe.offset_of(output, row_major_coordinates(index, shape));
      if (offset >= 0 && offset < std::ssize(elements)) elements[offset] = index;
    }
    return elements;
  }

  mutable std::mutex mutex_;
  mutable std::weak_ptr<const Inputs> inputs_;
};

namespace {

class GraphReferee final : public Referee {
 public:
  explicit GraphReferee(const Judge& judge) : judge_(judge) {}

  void expect(int tensor, std::int64_t first, std::span<Expected> expected) override {
    if (!judge_.outputs.contains(tensor)) return std::ranges::fill(expected, kAnything), void();
    if (!interpreter_) interpreter_.emplace(judge_.interpreter(inputs()));
    for (Expected& element : expected) element = element_of(tensor, first++);
  }

  std::optional<Sampling> sampling() const override {
    if (judge_.cost.whole <= kJudgedWhole) return std::nullopt;
    const std::int64_t affordable =
        std::max(static_cast<std::int64_t>(kSampleTerms / judge_.cost.one_element), kFewestJudged);
    const double tolerance = inputs().typical_tolerance;
    return Sampling{std::max<std::int64_t>(judge_.problem.elements() / affordable, 1), affordable,
                    std::isinf(tolerance) ? 0 : tolerance,
                    facts_of(judge_.problem.tensors.front().type).epsilon};
  }

 private:
  const Inputs& inputs() const { return *(inputs_ != nullptr ? inputs_ : inputs_ = judge_.inputs()); }

  Expected element_of(int tensor, std::int64_t index) {
    const Tensor& buffer = judge_.problem.tensors[tensor];
    const graph::Output& output = *judge_.outputs.at(tensor);
    const cudnnDataType_t type = judge_.graph.bindings[output.binding].type;
    Coordinates at = buffer.coordinates_of(index);
    std::int64_t byte = 0;
    if (const auto flat = inputs().element_at.find(tensor); flat != inputs().element_at.end()) {
      const std::int64_t carriers = facts_of(type).bytes() / size_of(buffer.type);
      const std::int64_t offset = buffer.offset_of(index) - buffer.first_offset();
      if (flat->second[offset / carriers] < 0) return kAnything;
      at = row_major_coordinates(flat->second[offset / carriers], judge_.graph.values[output.value].shape);
      byte = offset % carriers;
    }
    const graph::Estimate exact = interpreter_->unrounded(output.value, at);
    if (!is_floating(type)) return expected_byte(exact, type, byte);

    // Libraries treat padded rows as they like: their statistics, and all of them in a ragged tensor.
    const bool is_empty =
        exact.deviation == 0 && exact.value == (output.offsets != graph::kAbsent ? 0 : -HUGE_VAL);
    if ((is_empty || exact.value == -HUGE_VAL) && has_padding_) return kAnything;
    Expected expected = expected_real(exact, facts_of(type));
    expected.inexact_slack = expected.narrow_slack =
        kInexactEpsilons * judge_.coarsest_epsilon * (std::abs(exact.value) + inputs().typical.at(tensor));
    return expected;
  }

  const Judge& judge_;
  const bool has_padding_ = std::ranges::any_of(judge_.graph.values, [](const graph::Value& value) {
    return value.as<graph::RaggedInput>() || (value.as<graph::Matmul>() && value.inputs[2] != graph::kAbsent);
  });
  mutable std::shared_ptr<const Inputs> inputs_;
  std::optional<graph::Interpreter> interpreter_;
};

}  // namespace

std::shared_ptr<const Judge> make_judge(const Problem& problem, const BackendJob& job, graph::Lowered lowered,
                                        double coarsest_epsilon) {
  auto judge = std::make_shared<const Judge>(problem, job, std::move(lowered), coarsest_epsilon);
  std::int64_t input_bytes = 0;
  for (const Tensor& tensor : problem.tensors) input_bytes += tensor.is_input ? tensor.buffer_bytes() : 0;
  const bool can_map = std::ranges::all_of(judge->outputs, [&](const auto& output) {
    return judge->is_direct(output.first) || problem.tensors[output.first].span() <= kMostMappedElements;
  });
  return can_map && input_bytes <= kMostInputBytes && judge->cost.one_element <= kDearestElement ? judge
                                                                                                 : nullptr;
}

std::unique_ptr<Referee> referee_of(const Judge& judge) { return std::make_unique<GraphReferee>(judge); }

}  // namespace dnnshim::harness::graph_family
