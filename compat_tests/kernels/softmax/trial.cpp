#include "kernels/softmax/trial.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <sstream>
#include <utility>

#include "core/host_element.h"
#include "ops/softmax/reference.h"

namespace dnnshim::test {
namespace {

using softmax::Algorithm;
using softmax::Direction;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Precision {
  double epsilon;
  double smallest_normal;
  double largest;
  double allowed;  // epsilons
};

Precision precision_of(ElementType type) {
  switch (type) {
    case ElementType::f16: return {0x1p-10, 0x1p-14, 65504, 0.6};
    case ElementType::bf16: return {0x1p-7, 0x1p-126, 0x1.fep127, 0.6};
    case ElementType::f32: return {0x1p-23, 0x1p-126, std::numeric_limits<float>::max(), 5};
    case ElementType::f64: return {0x1p-52, 0x1p-1022, std::numeric_limits<double>::max(), 8};
    case ElementType::int8: break;
  }
  return {1, 1, 127, 0.51};
}

double read(ElementType type, const std::byte* address) {
  double value = 0;
  dispatch_host_element(type, [&]<class T>(T) { value = load_element<T>(address, 0); });
  return value;
}

// Returns the value as it was rounded.
double write(ElementType type, std::byte* address, double value) {
  dispatch_host_element(
      type, [&]<class T>(T) { store_element<T>(address, 0, static_cast<ComputeType<T>>(value)); });
  return read(type, address);
}

std::vector<double> logits(std::size_t row, std::size_t length, double largest, std::mt19937_64& random) {
  std::normal_distribution<double> normal(0, 4);
  std::vector<double> x(length);
  for (double& value : x) value = normal(random);
  const auto each = [&](auto change) { std::ranges::transform(x, x.begin(), change); };
  double& some = x[random() % length];
  switch (row % 24) {
    case 1: std::fill(x.begin(), x.end() - 1 - static_cast<std::ptrdiff_t>(length / 8), -kInfinity); break;
    case 2: some = std::nan(""); break;
    case 3: some = kInfinity; break;
    case 4: each([](double) { return -kInfinity; }); break;
    case 5: x.back() = 89; break;
    case 6: x.front() = x.back() = 88.5; break;
    case 7: x.front() = 88; break;
    case 8: each([](double value) { return value - 200; }); break;
    case 9: each([](double value) { return value + 1000; }); break;
    case 10: each([=](double) { return -largest; }); break;
    case 11: each([](double value) { return value / 4 - 60; }); break;
    case 12:
      each([&, step = 0.0](double) mutable { return ++step * 70 / static_cast<double>(length); });
      break;
    case 13: each([first = true](double) mutable { return std::exchange(first, false) ? 12.0 : 0.0; }); break;
    default: break;
  }
  return x;
}

// y, or dy.
std::vector<double> gradient_input(const softmax::Problem& problem, int tensor, std::size_t row,
                                   std::size_t length, std::mt19937_64& random) {
  std::uniform_real_distribution<double> uniform(0.01, 1);
  std::vector<double> values(length);
  for (double& value : values) {
    const double share = uniform(random) / static_cast<double>(length);
    value = problem.algorithm == Algorithm::log ? std::log(share) : share;
    if (tensor == 2) value = 4 * uniform(random) - 2;
  }
  if (tensor == 2 && row % 24 == 2) values[random() % length] = std::nan("");
  if (tensor == 2 && row % 24 == 3) values[random() % length] = kInfinity;
  return values;
}

}  // namespace

Trial::Trial(const Case& problem, bool in_place) : case_(problem) {
  const softmax::Problem& call = case_.problem;
  const int bytes = size_of(call.type);
  std::array<std::vector<std::vector<std::int64_t>>, softmax::kMaxTensors> rows;
  for (int t = 0; t < call.tensors(); ++t) {
    // All ones is NaN in every floating type.
    initial_[t].assign(start_byte(t) + (case_.span(t) + kGuard) * bytes, std::byte{0xff});
    rows[t] = case_.rows(t);
  }

  std::mt19937_64 random(call.shape.elements());
  for (std::size_t r = 0; r < rows[0].size(); ++r) {
    const std::size_t length = rows[0][r].size();
    std::array<std::vector<double>, softmax::kMaxTensors> values;
    for (int t = call.inputs(); t >= 0; --t) {
      if (t > 0) {
        values[t] = call.direction == Direction::forward
                        ? logits(r, length, precision_of(call.type).largest, random)
                        : gradient_input(call, t, r, length, random);
      } else {
        values[t] =
            in_place ? values[call.inputs()] : std::vector(length, call.beta == 0 ? std::nan("") : 0.75);
      }
      for (std::size_t i = 0; i < length; ++i) {
        values[t][i] = write(call.type, &initial_[t][start_byte(t) + rows[t][r][i] * bytes], values[t][i]);
      }
    }
    if (call.type == ElementType::f64) {
      expect_row<double>(values, rows[0][r]);
    } else {
      expect_row<float>(values, rows[0][r]);
    }
  }
}

std::size_t Trial::start_byte(int tensor) const {
  return std::size_t(kGuard + case_.misalignment.at(tensor)) * size_of(case_.problem.type);
}

// The reference in Real decides what overflows, and the one in double how large an error is.
template <class Real>
void Trial::expect_row(const std::array<std::vector<double>, softmax::kMaxTensors>& values,
                       const std::vector<std::int64_t>& offsets) {
  namespace reference = softmax::reference;
  const softmax::Problem& call = case_.problem;
  const Precision precision = precision_of(call.type);
  const auto length = std::ssize(offsets);
  const auto input = [&](int t) {
    return [&values, t](std::int64_t i) { return static_cast<Real>(values[t][i]); };
  };
  const auto expect = [&](std::int64_t i, Real coarse, double fine, double scale, double allowed) {
    const double old = call.beta == 0 ? 0 : call.beta * values[0][i];
    const double value = call.alpha * (std::isfinite(coarse) ? fine : coarse) + old;
    scale = std::max(std::abs(call.alpha) * scale + std::abs(old), precision.smallest_normal);
    expected_.push_back({start_byte(0) + offsets[i] * size_of(call.type), value,
                         allowed * precision.epsilon * (call.type == ElementType::int8 ? 1 : scale)});
  };

  if (call.direction == Direction::backward) {
    const reference::BackwardRow<Real> coarse(call.algorithm, length, input(1), input(2));
    const reference::BackwardRow<double> fine(call.algorithm, length, input(1), input(2));
    for (std::int64_t i = 0; i < length; ++i) {
      const Real y = input(1)(i);
      const Real dy = input(2)(i);
      expect(i, coarse(y, dy), fine(y, dy), fine.magnitude(y, dy), precision.allowed);
    }
    return;
  }
  const reference::ForwardRow<Real> coarse(call.algorithm, length, input(1));
  const reference::ForwardRow<double> fine(call.algorithm, length, input(1));
  const double highest = std::ranges::max(values[1]);
  // These round x - max, as the formula does; larger f32 tensors must do better.
  const bool rounds_difference =
      call.type == ElementType::f64 || (call.type == ElementType::f32 && call.shape.elements() <= 32);
  for (std::int64_t i = 0; i < length; ++i) {
    const Real x = input(1)(i);
    const double result = std::isinf(coarse.sum()) ? 0 : fine(x);
    const double difference =
        rounds_difference && std::isfinite(x - highest) ? std::min(highest - x, 750.0) : 0;
    expect(i, coarse(x), result, std::max(std::abs(result), call.algorithm == Algorithm::log ? 1.0 : 0.0),
           precision.allowed + difference / 2);
  }
}

std::string Trial::find_fault(const std::vector<std::byte>& output) const {
  const ElementType type = case_.problem.type;
  const double largest = precision_of(type).largest;
  std::vector<std::byte> untouched = output;
  for (const Expected& expected : expected_) {
    const double got = read(type, &output[expected.byte]);
    bool right = std::abs(got - expected.value) <= expected.tolerance;
    if (type == ElementType::int8 && !(std::abs(expected.value) <= largest)) {
      right = got == round_to_int8(expected.value);
    } else if (!std::isfinite(expected.value)) {
      right = std::isnan(expected.value) ? std::isnan(got) : got == expected.value;
    } else if (std::isinf(got)) {
      right = std::abs(expected.value) + expected.tolerance > largest && (got > 0) == (expected.value > 0);
    }
    if (!right) {
      std::ostringstream fault;
      fault.precision(17);
      fault << "element " << &expected - expected_.data() << " in row order is " << got << ", not "
            << expected.value << " +- " << expected.tolerance;
      return fault.str();
    }
    std::memcpy(&untouched[expected.byte], &initial_[0][expected.byte], size_of(type));
  }
  return untouched == initial_[0] ? "" : "bytes outside the output changed";
}

}  // namespace dnnshim::test
