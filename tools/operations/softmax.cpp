#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "ops/softmax/plan/describe.h"
#include "ops/softmax/reference.h"
#include "problems/draw.h"
#include "problems/problem.h"
#include "problems/tolerance.h"
#include "replay/saved_inputs.h"
#include "support/error.h"
#include "worker/library.h"

namespace dnnshim::harness {
namespace {

using softmax::Algorithm;
using softmax::Direction;
namespace reference = softmax::reference;

// Arguments in the order of the API, the output last. In place, it shares the buffer of the one before it.
Words argument_names(Direction direction) {
  return direction == Direction::forward ? Words{"x", "y"} : Words{"y", "dy", "dx"};
}

unsigned row_dimensions(const Fields& fields) { return fields["mode"] == "instance" ? ~1U : 2U; }

class SoftmaxProblem final : public Problem {
 public:
  SoftmaxProblem(Direction direction, const Fields& given) {
    const std::string& algo = given["algo"];
    call.direction = direction;
    call.algorithm = algo == "fast" ? Algorithm::fast : algo == "log" ? Algorithm::log : Algorithm::accurate;
    call.mode = given["mode"] == "instance" ? softmax::Mode::instance : softmax::Mode::channel;
    call.type = given.type("type");
    call.alpha = Scalar(call.type, given.number("alpha")).value();
    call.beta = Scalar(call.type, given.number("beta")).value();
    add_tensors(given);
    call.shape = tensors.front().shape;
    for (int t = 0; t < call.tensors(); ++t) call.strides[t] = library_tensor(t).strides;
  }

  std::size_t buffer_of(std::size_t argument) const { return std::min(argument, tensors.size() - 1); }

  std::unique_ptr<Referee> referee() const override;
  std::unique_ptr<Call> bind(Library& library) const override;

  std::string_view plan() const override {
    softmax::Addresses addresses{};
    for (int t = 0; t < call.tensors(); ++t)
      addresses[t] = library_tensor(t).misalignment * size_of(call.type);
    return softmax::plan_name(call, addresses, kHopperFacts);
  }

  std::string call_source() const override {
    constexpr const char* kAlgorithms[] = {"FAST", "ACCURATE", "LOG"};
    const auto argument = [this](std::size_t number) {
      const std::string& name = tensors[buffer_of(number)].name;
      return concat(name, "_desc, ", name);
    };
    const bool forward = call.direction == Direction::forward;
    return concat("const ", call.type == ElementType::f64 ? "double" : "float", " alpha = ", fields["alpha"],
                  ", beta = ", fields["beta"], ";\n  CHECK(cudnnSoftmax", forward ? "Forward" : "Backward",
                  "(handle, CUDNN_SOFTMAX_", kAlgorithms[static_cast<int>(call.algorithm)],
                  ", CUDNN_SOFTMAX_MODE_", call.mode == softmax::Mode::instance ? "INSTANCE" : "CHANNEL",
                  ",\n      &alpha, ", argument(0), forward ? "" : ", " + argument(1), ", &beta, ",
                  argument(call.inputs()), "));");
  }

  softmax::Problem call;

 private:
  // The library numbers its tensors output first.
  const Tensor& library_tensor(int t) const {
    return t == softmax::kOutput ? tensors.back() : tensors[t - 1];
  }

  void add_tensors(const Fields& given) {
    const Words names = argument_names(call.direction);
    const std::string& output = names.back();
    const bool in_place = given["inplace"] == "yes";
    if (in_place && (!given[output + ".strides"].empty() || given.count(output + ".offset") != 0)) {
      throw Error("with inplace=yes, ", output, " lies where ", names[call.inputs() - 1],
                  " does, and takes no strides or offset");
    }
    for (int t = 0; t < (in_place ? call.inputs() : call.tensors()); ++t) {
      Tensor& tensor = tensors.emplace_back(tensor_from(given, names[t], row_dimensions(given)));
      tensor.is_input = t < call.inputs() || call.beta != 0;
      const std::uint64_t seed = hash(given.count("seed"), t);
      if (t == call.inputs() - 1) {
        data.emplace_back(tensor, given["data"], seed);
      } else if (t == call.inputs()) {
        data.emplace_back(tensor, Data::Pattern::unit, seed);
      } else {
        const bool log = call.algorithm == Algorithm::log;
        data.emplace_back(tensor, log ? Data::Pattern::log_probabilities : Data::Pattern::probabilities,
                          seed);
      }
    }
    tensors.back().is_output = true;
  }
};

// ---- The call

class SoftmaxCall final : public Call {
 public:
  SoftmaxCall(const SoftmaxProblem& problem, Library& library)
      : forward_(DNNSHIM_FUNCTION(library, cudnnSoftmaxForward)),
        backward_(DNNSHIM_FUNCTION(library, cudnnSoftmaxBackward)),
        owned_(library),
        alpha_(problem.call.type, problem.call.alpha),
        beta_(problem.call.type, problem.call.beta),
        output_(problem.call.inputs()) {
    const std::string& misuse = problem.fields["misuse"];
    handle_ = misuse == "null_handle" ? nullptr : library.handle();
    algorithm_ = static_cast<cudnnSoftmaxAlgorithm_t>(
        misuse == "bad_algo" ? 3 : static_cast<int>(problem.call.algorithm));
    // The value 2 is outside the range of this enumeration, so it is copied in rather than cast.
    const int mode = misuse == "bad_mode" ? 2 : static_cast<int>(problem.call.mode);
    std::memcpy(&mode_, &mode, sizeof mode_);
    alpha_address_ = misuse == "null_alpha" ? nullptr : alpha_.address();
    beta_address_ = misuse == "null_beta" ? nullptr : beta_.address();
    for (int t = 0; t <= output_; ++t) {
      const std::string role = t == output_ ? "null_output" : "null_input";
      TensorArguments arguments(problem.tensors[problem.buffer_of(t)]);
      arguments.spoil(misuse, t == output_);
      descriptors_[t] = misuse == role + "_desc" ? nullptr : owned_.add(arguments);
      if (misuse != role) buffers_[t] = problem.buffer_of(t);
    }
  }

  int enqueue(std::span<std::byte* const> tensors) override {
    if (owned_.status() != CUDNN_STATUS_SUCCESS) return owned_.status();
    const auto address = [&](int t) { return buffers_[t] ? tensors[*buffers_[t]] : nullptr; };
    if (output_ == 1) {
      return forward_(handle_, algorithm_, mode_, alpha_address_, descriptors_[0], address(0), beta_address_,
                      descriptors_[1], address(1));
    }
    return backward_(handle_, algorithm_, mode_, alpha_address_, descriptors_[0], address(0), descriptors_[1],
                     address(1), beta_address_, descriptors_[2], address(2));
  }

 private:
  decltype(&cudnnSoftmaxForward) forward_;
  decltype(&cudnnSoftmaxBackward) backward_;
  Descriptors owned_;
  Scalar alpha_;
  Scalar beta_;
  int output_;
  cudnnHandle_t handle_;
  cudnnSoftmaxAlgorithm_t algorithm_;
  cudnnSoftmaxMode_t mode_{};
  const void* alpha_address_;
  const void* beta_address_;
  std::array<cudnnTensorDescriptor_t, softmax::kMaxTensors> descriptors_{};
  std::array<std::optional<std::size_t>, softmax::kMaxTensors> buffers_{};
};

std::unique_ptr<Call> SoftmaxProblem::bind(Library& library) const {
  return std::make_unique<SoftmaxCall>(*this, library);
}

// ---- The referee

// The reference in Real, the compute type, decides an element's class, and in double its value.
template <class Real>
class SoftmaxReferee final : public Referee {
 public:
  explicit SoftmaxReferee(const SoftmaxProblem& problem)
      : call_(problem.call),
        length_(problem.tensors.front().row_length()),
        y_(problem.data.front()),
        input_(problem.data[call_.inputs() - 1]),
        old_output_(problem.data.back()) {}

  void expect(int /*tensor*/, std::int64_t first, std::span<Expected> expected) override {
    for (Expected& element : expected) {
      if (first < row_start_ || first >= row_start_ + length_) start_row(first - first % length_);
      const std::int64_t position = first++ - row_start_;
      const double input = input_(position);
      const bool is_forward = call_.direction == Direction::forward;
      element = blend(is_forward ? forward(input) : backward(y_(position), input), position);
      element.input = input;
      element.row_maximum = maximum_;
    }
  }

 private:
  using Limits = std::numeric_limits<Real>;

  struct Result {
    Real computed;
    double exact;
    double scale;
    double error;  // that the arithmetic in Real may make
  };

  void start_row(std::int64_t start) {
    row_start_ = start;
    for (RowReader* reader : {&y_, &input_, &old_output_}) reader->select(start, length_);
    maximum_ = -HUGE_VAL;
    std::int64_t repeats = 0;
    std::array<double, 16> recent{};
    for (std::int64_t i = 0; i < length_; ++i) {
      const double value = input_(i);
      if (value > maximum_ || std::isnan(value)) maximum_ = value;
      double& seen = recent[hash(0, std::bit_cast<Bits>(value)) % recent.size()];
      repeats += std::exchange(seen, value) == value ? 1 : 0;
    }
    sum_epsilons_ = sum_epsilons(length_, repeats);

    const auto input = [this](std::int64_t i) { return static_cast<Real>(input_(i)); };
    const auto y = [this](std::int64_t i) { return static_cast<Real>(y_(i)); };
    if (call_.direction == Direction::forward) {
      forward_.emplace(call_.algorithm, length_, input);
      exact_forward_.emplace(call_.algorithm, length_, input);
    } else {
      backward_.emplace(call_.algorithm, length_, y, input);
      exact_backward_.emplace(call_.algorithm, length_, std::ref(y_), std::ref(input_));
    }
  }

  Result forward(double x) const {
    const Real computed = (*forward_)(static_cast<Real>(x));
    const double exact = (*exact_forward_)(x);
    const double row_epsilons = kElementaryEpsilons + sum_epsilons_;
    if (call_.algorithm == Algorithm::log) {
      const double scale = std::max(std::abs(exact), 1.0);
      return {computed, exact, scale, Limits::epsilon() * (kElementaryEpsilons * scale + row_epsilons)};
    }
    // Rounding exp's argument, once in the subtraction and once on the way to base 2, costs half of its
    // magnitude in epsilons each time.
    const bool fast = call_.algorithm == Algorithm::fast;
    const double argument = fast ? std::abs(x) + std::abs(maximum_) : maximum_ - x;
    const double error = exact == 0 ? 0 : exact * Limits::epsilon() * (row_epsilons + argument);
    if (!fast) return {computed, exact, exact, error};

    // Unshifted, the sum may overflow, which makes finite results 0, and its terms may be subnormal.
    const double sum = exact_forward_->sum();
    if (std::abs(sum / Limits::max() - 1) < Limits::epsilon() * row_epsilons) return {0, 0, 1, HUGE_VAL};
    if (std::isinf(forward_->sum())) return {computed, computed, 0, 0};
    const double quantum = Limits::denorm_min() / sum;
    return {computed, exact, exact, error + quantum * (1 + exact * static_cast<double>(length_))};
  }

  Result backward(double y, double dy) const {
    const double scale = exact_backward_->magnitude(y, dy);
    const double argument = call_.algorithm == Algorithm::log && std::isfinite(y) ? std::abs(y) : 0;
    return {(*backward_)(static_cast<Real>(y), static_cast<Real>(dy)), (*exact_backward_)(y, dy), scale,
            scale * Limits::epsilon() * (kElementaryEpsilons + sum_epsilons_ + argument)};
  }

  Expected blend(const Result& result, std::int64_t position) {
    const double old = call_.beta == 0 ? 0 : old_output_(position);
    const auto read_old = [old] { return static_cast<Real>(old); };
    const Real computed = reference::blend<Real>(call_.alpha, result.computed, call_.beta, read_old);
    const double exact = reference::blend<double>(call_.alpha, result.exact, call_.beta, read_old);
    if (call_.type != ElementType::int8 && !(std::abs(computed) <= facts_of(call_.type).largest)) {
      if (const double stored = round_to(call_.type, computed); !std::isfinite(stored)) return {stored, 1, 0};
    }
    const double alpha = std::abs(call_.alpha);
    const double scale =
        std::max(alpha * result.scale + std::abs(call_.beta * old), facts_of(call_.type).smallest_normal);
    // A subnormal intermediate value is rounded before alpha magnifies it. The last term is the blend's own.
    const double rounded = std::max(scale, alpha * facts_of(call_.type).smallest_normal);
    const double tolerance = alpha * result.error + storage_error(call_.type, rounded) +
                             2 * Limits::epsilon() * (scale + alpha * Limits::min());
    if (call_.type != ElementType::int8) return {exact, scale, tolerance};
    if (!std::isfinite(computed)) return {round_to(call_.type, computed), 1, 0};
    return {std::clamp(exact, -128.0, 127.0), 1, tolerance};
  }

  const softmax::Problem& call_;
  std::int64_t length_;
  RowReader y_;      // backward only
  RowReader input_;  // x or dy
  RowReader old_output_;
  std::int64_t row_start_ = INT64_MIN;
  double maximum_ = 0;
  double sum_epsilons_ = 0;
  std::optional<reference::ForwardRow<Real>> forward_;
  std::optional<reference::ForwardRow<double>> exact_forward_;
  std::optional<reference::BackwardRow<Real>> backward_;
  std::optional<reference::BackwardRow<double>> exact_backward_;
};

std::unique_ptr<Referee> SoftmaxProblem::referee() const {
  if (call.type == ElementType::f64) return std::make_unique<SoftmaxReferee<double>>(*this);
  return std::make_unique<SoftmaxReferee<float>>(*this);
}

// ---- Problem strings

template <Direction kDirection>
void draw(Random& random, std::int64_t elements, Fields& fields) {
  auto& values = fields.values;
  values["algo"] = random.pick({"fast", "accurate", "accurate", "log"});
  values["mode"] = random.pick({"instance", "channel"});
  values["type"] = random.pick({"f32", "f32", "f32", "f16", "f16", "bf16", "f64"});
  values["layout"] = random.pick({"nchw", "nchw", "nhwc"});
  if (kDirection == Direction::forward) {
    if (random.percent(4)) values["type"] = "int8";
    values["data"] = draw_pattern(random);
  } else if (random.percent(25)) {
    values["data"] = random.pick({"unit", "wide", "offset", "ties", "row:nan/1/0", "row:1/0"});
  }
  if (random.percent(20)) {
    values["alpha"] = random.pick({"1", "2", "-0.75", "0", "0.1"});
    values["beta"] = random.pick({"0", "1", "0.5", "-2"});
  }
  Words names = argument_names(kDirection);
  if (random.percent(15)) {
    values["inplace"] = "yes";
    names.pop_back();
  }
  draw_dims(random, elements, row_dimensions(fields), fields);
  draw_placement(random, names, fields);
}

template <Direction kDirection>
Operation describe(const char* name, int random_weight) {
  Words misuses = {"none",      "bad_algo",   "bad_mode",    "null_handle",     "null_alpha",
                   "null_beta", "null_input", "null_output", "null_input_desc", "null_output_desc"};
  for (const std::string& misuse : tensor_misuses()) misuses.push_back(misuse);

  std::vector<Key> keys = tensor_keys(argument_names(kDirection));
  keys.insert(keys.begin(), {{"algo", Key::Kind::word, "accurate", {"fast", "accurate", "log"}, true},
                             {"mode", Key::Kind::word, "instance", {"instance", "channel"}, true}});
  keys.insert(keys.end(), {{"alpha", Key::Kind::number, "1"},
                           {"beta", Key::Kind::number, "0"},
                           {"inplace", Key::Kind::word, "no", {"no", "yes"}},
                           {"data", Key::Kind::data, "normal"},
                           {"seed", Key::Kind::count, "0"},
                           saved_inputs_key(),
                           {"misuse", Key::Kind::word, "none", misuses}});
  const auto make = [](const Fields& fields) -> std::unique_ptr<Problem> {
    return std::make_unique<SoftmaxProblem>(kDirection, fields);
  };
  const auto plans = softmax::all_plan_names();
  return {name, keys, make, draw<kDirection>, random_weight, Words(plans.begin(), plans.end())};
}

}  // namespace

std::vector<Operation> softmax_operations() {
  return {describe<Direction::forward>("softmax_forward", 2),
          describe<Direction::backward>("softmax_backward", 1)};
}

}  // namespace dnnshim::harness
