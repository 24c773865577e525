#include "comparison/sampled.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace dnnshim::harness {
namespace {

// Each output gets this many samples, however much smaller it is than the largest.
constexpr std::int64_t kFewestSampled = 16;

// One element of each stretch of `one_in`, placed at random so that the sample keeps to no column.
std::int64_t next_sampled(std::int64_t index, std::int64_t one_in) {
  for (std::int64_t stretch = index / one_in;; ++stretch) {
    const std::int64_t chosen = stretch * one_in + static_cast<std::int64_t>(hash(0, stretch) % one_in);
    if (chosen >= index) return chosen;
  }
}

// How far apart the sides are, in units of the distance that starts a dispute. Infinite beside a NaN.
double gap_at(ElementType type, const Sampling& sampling, const std::vector<SideWindow>& copies,
              std::int64_t at) {
  const Bits first_bits = load(type, copies.front().bytes, at);
  const Bits last_bits = load(type, copies.back().bytes, at);
  const double first = decode(type, first_bits);
  if (first_bits == last_bits) return std::isfinite(first) ? 0 : HUGE_VAL;
  const double gap =
      std::abs(first - decode(type, last_bits)) / (sampling.absolute + sampling.relative * std::abs(first));
  return std::isnan(gap) ? HUGE_VAL : gap;
}

int class_at(ElementType type, const SideWindow& copy, std::int64_t at) {
  return coarse_class(decode(type, load(type, copy.bytes, at)));
}

}  // namespace

void judge_sample(const Problem& problem, Referee& referee, const Sampling& sampling, int tensor,
                  Window window, const std::vector<SideWindow>& copies, const std::vector<Place>& wanted,
                  std::vector<Assessor>& assessors) {
  const ElementType type = problem.tensors[tensor].type;
  std::vector<std::int64_t> named;
  for (const Place& place : wanted) {
    if (place.tensor == tensor) named.push_back(place.index);
  }
  named.push_back(INT64_MAX);
  std::sort(named.begin(), named.end());
  const std::int64_t one_in =
      std::clamp<std::int64_t>(problem.tensors[tensor].elements() / kFewestSampled, 1, sampling.one_in);
  const auto next_from = [&](std::int64_t index) {
    return std::min(next_sampled(index, one_in), *std::lower_bound(named.begin(), named.end(), index));
  };

  // Once the allowance is spent, only a much wider gap is judged, so that many harmless disputes hide no
  // fault. Each pair of classes that is not finite has an allowance of its own, for the same reason.
  std::int64_t disputes_left = sampling.most_disputes;
  std::map<std::pair<int, int>, std::int64_t> not_finite_met;
  double widest = 1;
  const auto is_judged_dispute = [&](std::int64_t at) {
    const double gap = gap_at(type, sampling, copies, at);
    if (gap <= 1) return false;
    if (std::isinf(gap)) {
      const std::pair classes(class_at(type, copies.front(), at), class_at(type, copies.back(), at));
      return not_finite_met[classes]++ < sampling.most_disputes;
    }
    if (disputes_left-- <= 0 && gap <= 1.5 * widest) return false;
    widest = std::max(widest, gap);
    return true;
  };
  for_each_run(problem.tensors[tensor], window, [&](const Run& run) {
    std::int64_t next = next_from(run.index);
    for (std::int64_t k = 0; k < run.count; ++k) {
      const std::int64_t at = run.offset + k * run.stride;
      const Place place{tensor, run.index + k};
      if (place.index == next) {
        next = next_from(next + 1);
      } else if (!is_judged_dispute(at)) {
        continue;
      }
      const Expected expected = expected_at(referee, place);
      for (std::size_t c = 0; c < copies.size(); ++c)
        assessors[c].add(place, load(type, copies[c].bytes, at), expected);
    }
  });
}

}  // namespace dnnshim::harness
