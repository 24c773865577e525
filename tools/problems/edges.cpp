#include "problems/edges.h"

#include <algorithm>
#include <set>
#include <utility>

namespace dnnshim::harness {
namespace {

// Plans also depend on whether a size is a whole number of vectors. Probing sizes of one remainder at a
// time, where there is room, keeps that from looking like a boundary at every step.
constexpr std::int64_t kWholeVectors = 16;

std::int64_t probe_near(std::int64_t size, std::int64_t remainder, std::int64_t floor) {
  const std::int64_t rounded = size - (size + kWholeVectors - remainder) % kWholeVectors;
  return rounded > floor ? rounded : size;
}

// The last size from `low` on that has its plan, given that `high` has another.
std::int64_t last_of_plan(const PlanOfSize& plan_of, std::int64_t remainder, std::int64_t low,
                          std::int64_t high) {
  const std::string_view plan = plan_of(low);
  while (high - low > 1) {
    const std::int64_t middle = probe_near(low + (high - low) / 2, remainder, low);
    (plan_of(middle) == plan ? low : high) = middle;
  }
  return low;
}

}  // namespace

Integers plan_edges(const PlanOfSize& plan_of, std::int64_t smallest, std::int64_t largest) {
  std::set<std::int64_t> edges;
  std::set<std::pair<std::string_view, std::string_view>> changes_seen;
  for (const std::int64_t remainder : {0, 1}) {
    for (std::int64_t low = smallest; low < largest;) {
      const std::int64_t high = probe_near(std::min(2 * low, largest), remainder, low);
      if (plan_of(low) == plan_of(high)) {
        low = high;
        continue;
      }
      const std::int64_t last = last_of_plan(plan_of, remainder, low, high);
      if (changes_seen.emplace(plan_of(last), plan_of(last + 1)).second) edges.insert({last, last + 1});
      low = std::min(high, probe_near(last + kWholeVectors, remainder, last));
    }
  }
  return {edges.begin(), edges.end()};
}

}  // namespace dnnshim::harness
