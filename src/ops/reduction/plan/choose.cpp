#include <algorithm>
#include <bit>

#include "ops/reduction/plan/plan.h"

namespace dnnshim::reduction {
namespace {

int power_of_two_within(std::int64_t wanted, int lowest, int highest) {
  return static_cast<int>(std::bit_ceil<std::uint64_t>(std::clamp<std::int64_t>(wanted, lowest, highest)));
}

Access choose_access(const Geometry& geometry) {
  if (allows(geometry, Access::columns)) return Access::columns;
  if (allows(geometry, Access::rows)) return Access::rows;
  const bool fills_vectors = geometry.reduced[0].length >= geometry.vector_elements();
  if (fills_vectors && allows(geometry, Access::ragged_rows)) return Access::ragged_rows;
  return allows(geometry, Access::scattered) ? Access::scattered : Access::general;
}

}  // namespace

Choice choose(const Geometry& geometry, const DeviceFacts& facts) {
  const Access access = choose_access(geometry);
  const std::int64_t positions = count_positions(geometry, access);
  const std::int64_t all_lanes = ceil_div(geometry.kept.size(), outputs_per_lane(geometry, access));
  const std::int64_t resident = std::int64_t{facts.multiprocessors} * 1024;
  const std::int64_t per_thread = std::clamp<std::int64_t>(positions * all_lanes / resident, 4, 16);

  Choice choice{access};
  const bool runs_inside =
      geometry.reduced[0].step.a < geometry.kept[0].step.a && geometry.reduced[0].length >= 16;
  const int fewest_lanes =
      reads_rows(access) || runs_inside ? 1 : static_cast<int>(std::min<std::int64_t>(all_lanes, 16));
  const int threads = all_lanes * kMostThreads < resident * fewest_lanes ? kMostThreads : 256;
  choice.depth =
      std::min(power_of_two_within(ceil_div(positions, per_thread), 1, threads), threads / fewest_lanes);
  if (reads_rows(access)) {
    choice.depth = std::max(choice.depth, power_of_two_within(positions / 2, 1, 4));
    choice.lanes = std::max(128 / choice.depth, 1);
  } else {
    choice.lanes =
        static_cast<int>(std::min<std::int64_t>(all_lanes, std::max(256 / choice.depth, fewest_lanes)));
  }
  const std::int64_t useful_splits = positions / (choice.depth * per_thread);
  if (useful_splits >= 4 && all_lanes * choice.depth < 2 * resident) {
    choice.splits =
        static_cast<int>(std::min(useful_splits, ceil_div(4 * resident, all_lanes * choice.depth)));
  }
  return choice;
}

}  // namespace dnnshim::reduction
