#include "comparison/mutual.h"

#include <algorithm>
#include <cmath>

namespace dnnshim::harness {
namespace {

// The root of the mean square of the finite values.
class Size {
 public:
  void add(double value) {
    if (!std::isfinite(value)) return;
    squares_ += value * value;
    ++count_;
  }
  double value() const { return count_ == 0 ? 0 : std::sqrt(squares_ / count_); }

 private:
  double squares_ = 0;
  double count_ = 0;
};

constexpr int kInfinity = 500;
constexpr int kNan = 1000;

// A byte's place among the values of its type. Those that are not finite lie far from all others.
int step_of(Tensor::Bytes meaning, Bits bits) {
  constexpr int kSign = 0x80;
  const auto byte = static_cast<int>(bits);
  const int magnitude = byte & ~kSign;
  const int sign = byte < kSign ? 1 : -1;
  switch (meaning) {
    case Tensor::Bytes::int8: return byte < kSign ? byte : byte - 2 * kSign;
    case Tensor::Bytes::e4m3: return magnitude == 0x7f ? kNan : sign * magnitude;
    case Tensor::Bytes::e5m2:
      return magnitude > 0x7c ? kNan : sign * (magnitude == 0x7c ? kInfinity : magnitude);
    default: return byte;
  }
}

// Narrow numbers may differ by one step of rounding.
void judge_bytes(Tensor::Bytes meaning, Place place, Bits first_bits, Bits last_bits, Assessor& first,
                 Assessor& last) {
  const int steps = std::abs(step_of(meaning, first_bits) - step_of(meaning, last_bits));
  const bool agree = steps <= (meaning == Tensor::Bytes::exact ? 0 : 1);
  first.add(place, first_bits, {decode(ElementType::int8, first_bits)});
  last.add(place, last_bits, {decode(ElementType::int8, agree ? last_bits : first_bits)});
}

// An element may be a sum whose terms cancel, so its scale includes the `size` of its neighbours.
void judge_pair(const Problem& problem, Place place, Bits first_bits, Bits last_bits, double size,
                Assessor& first, Assessor& last) {
  const ElementType type = problem.tensors[place.tensor].type;
  if (type == ElementType::int8)
    return judge_bytes(problem.tensors[place.tensor].bytes, place, first_bits, last_bits, first, last);
  const double a = decode(type, first_bits);
  const double b = decode(type, last_bits);
  if (!std::isfinite(a) && !std::isfinite(b)) {
    // Padding that neither writes, or a row that both mask, says nothing. An infinity that became NaN does.
    if (std::isinf(a) && a != b) last.add(place, last_bits, {a});
    return;
  }
  const double finite = std::isfinite(a) ? a : b;
  const double scale = std::max(std::abs(finite) + size, facts_of(type).smallest_normal);
  const Expected expected{finite, scale, *problem.agreement * scale};
  first.add(place, first_bits, expected);
  last.add(place, last_bits, expected);
}

// The counts show what the samples may miss, but not where it is.
void blame_surplus_not_finite(Outcome& side, const Observation& other) {
  if (other.not_finite < 0 || !other.succeeded()) return;
  Assessment& assessed = side.assessed;
  const std::int64_t unseen =
      std::max<std::int64_t>(side.seen.not_finite, 0) - other.not_finite - assessed.not_finite;
  if (unseen > 0) assessed.add_not_finite(unseen);
}

}  // namespace

void judge_by_each_other(const Problem& problem, int tensor, Window window,
                         const std::vector<SideWindow>& copies, std::vector<Assessor>& assessors) {
  const Tensor& output = problem.tensors[tensor];
  if (copies.size() < 2 || output.is_scratch) return;
  const auto bits = [&](const SideWindow& copy, const Run& run, std::int64_t k) {
    return load(output.type, copy.bytes, run.offset + k * run.stride);
  };
  // The smaller of the two, so that one side's garbage does not widen the tolerance.
  const auto add_sizes = [&](const Run& run, Size& size) {
    for (std::int64_t k = 0; k < run.count; ++k) {
      size.add(std::min(std::abs(decode(output.type, bits(copies.front(), run, k))),
                        std::abs(decode(output.type, bits(copies.back(), run, k)))));
    }
  };
  Size overall;
  for_each_run(output, window, [&](const Run& run) { add_sizes(run, overall); });
  for_each_run(output, window, [&](const Run& run) {
    Size nearby;
    add_sizes(run, nearby);
    const double size = std::max(overall.value(), nearby.value());
    for (std::int64_t k = 0; k < run.count; ++k) {
      judge_pair(problem, {tensor, run.index + k}, bits(copies.front(), run, k), bits(copies.back(), run, k),
                 size, assessors.front(), assessors.back());
    }
  });
}

void judge_samples_by_each_other(const Problem& problem, Trial& trial) {
  Outcome& first = trial.sides.front();
  Outcome& last = trial.sides.back();
  std::vector<Size> sizes(problem.tensors.size());
  for (const auto& [place, bits] : first.seen.samples) {
    sizes[place.tensor].add(decode(problem.tensors[place.tensor].type, bits));
  }
  Assessor first_assessor(problem, false);
  Assessor last_assessor(problem, false);
  for (const auto& [place, bits] : first.seen.samples) {
    if (problem.tensors[place.tensor].is_scratch || !last.seen.samples.contains(place)) continue;
    judge_pair(problem, place, bits, last.seen.samples.at(place), sizes[place.tensor].value(), first_assessor,
               last_assessor);
  }
  first.assessed = first_assessor.assessment();
  last.assessed = last_assessor.assessment();
  blame_surplus_not_finite(first, last.seen);
  blame_surplus_not_finite(last, first.seen);
}

bool is_written_nan(const Tensor& tensor, Bits bits) {
  if (tensor.is_scratch || bits == poison_of(tensor.type)) return false;
  return tensor.type == ElementType::int8 ? step_of(tensor.bytes, bits) == kNan
                                          : std::isnan(decode(tensor.type, bits));
}

bool has_finite_inputs(const Problem& problem) {
  const std::string scalars = problem.fields.has("scalars") ? problem.fields["scalars"] : "";
  for (const std::string& scalar : split(scalars, ":/;")) {
    if (!(to_number(scalar).value_or(0) < HUGE_VAL)) return false;
  }
  for (std::size_t t = 0; t < problem.tensors.size(); ++t) {
    const Tensor& tensor = problem.tensors[t];
    for (std::int64_t index = 0; tensor.is_input && index < tensor.elements(); ++index) {
      const double value = problem.data[t].at(index);
      const bool is_byte = tensor.type == ElementType::int8;
      if (is_byte ? step_of(tensor.bytes, encode(tensor.type, value)) >= kInfinity : !(value < HUGE_VAL))
        return false;
    }
  }
  return true;
}

}  // namespace dnnshim::harness
