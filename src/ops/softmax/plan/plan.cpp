#include "ops/softmax/plan/plan.h"

#include <algorithm>
#include <bit>

#include "ops/softmax/plan/builders.h"
#include "ops/softmax/plan/limits.h"

namespace dnnshim::softmax {
namespace {

int power_of_two_for(std::int64_t value, int least, int most) {
  return static_cast<int>(
      std::bit_ceil(static_cast<std::uint64_t>(std::clamp<std::int64_t>(value, least, most))));
}

int shared_allowance(const DeviceFacts& facts, int blocks_per_multiprocessor) {
  return facts.shared_bytes_per_multiprocessor / blocks_per_multiprocessor - kStaticSharedBytes - 1024;
}

Staging staging_for(const DeviceFacts& facts, std::int64_t teams, std::int64_t team_bytes) {
  const std::int64_t to_fit = ceil_div(team_bytes, 64 * 1024);
  const std::int64_t to_fill = std::min(ceil_div(facts.multiprocessors, teams), team_bytes / 8192);
  return {power_of_two_for(std::max(to_fit, to_fill), 1, facts.max_cluster_blocks),
          shared_allowance(facts, 2)};
}

std::optional<Plan> choose_for_rows(const Geometry& geometry, const DeviceFacts& facts) {
  const std::int64_t length = geometry.length();
  const std::int64_t vectors = ceil_div(length, geometry.vector());
  if (length <= 96 && length % geometry.vector() != 0) {
    if (auto plan = plan_packed_rows(geometry, facts, power_of_two_for(ceil_div(length, 24), 1, 8), 128, 2))
      return plan;
  }
  const int lanes =
      power_of_two_for(ceil_div(vectors, 4), length % geometry.vector() ? geometry.vector() : 1, 256);
  if (auto plan = plan_register_rows(geometry, lanes, lanes > 32 ? lanes : 128)) return plan;

  const std::int64_t bytes = geometry.input_bytes(length);
  if (bytes > 2 << 20 && geometry.rows.count * 16 < facts.multiprocessors) {
    const Staging grid{static_cast<int>(facts.multiprocessors / geometry.rows.count),
                       shared_allowance(facts, 1), true};
    if (auto plan = plan_staged_rows(geometry, facts, 1024, grid)) return plan;
  }
  return plan_staged_rows(geometry, facts, 256, staging_for(facts, geometry.rows.count, bytes));
}

std::optional<Plan> choose_for_columns(const Geometry& geometry, const DeviceFacts& facts) {
  for (const bool wide : {true, false}) {
    if (auto plan = plan_register_columns(geometry, wide, 128)) return plan;
  }
  const std::int64_t columns = geometry.rows.dims[0].size;
  if (columns <= 128) {
    const Staging staging =
        staging_for(facts, geometry.rows.count / columns, geometry.input_bytes(geometry.length() * columns));
    if (auto plan = plan_folded_columns(geometry, facts, false, 256, staging)) return plan;
  }
  const int width = 16 * geometry.vector();
  return plan_staged_columns(geometry, facts, false, 16, power_of_two_for(geometry.length() / 12, 2, 16),
                             staging_for(facts, ceil_div(geometry.rows.count, width),
                                         geometry.input_bytes(geometry.length() * width)));
}

std::optional<Plan> choose_strided(const Geometry& geometry, const DeviceFacts& facts) {
  const int depth = power_of_two_for(geometry.length() / 8, 1, runs_along_rows(geometry) ? 256 : 8);
  const int width = 256 / depth;
  return plan_strided(geometry, facts, width, depth,
                      staging_for(facts, ceil_div(geometry.rows.count, width),
                                  geometry.input_bytes(geometry.length() * width)));
}

}  // namespace

Plan make_plan(const Geometry& geometry, const DeviceFacts& facts) {
  if (auto plan = choose_for_rows(geometry, facts)) return *plan;
  if (auto plan = choose_for_columns(geometry, facts)) return *plan;
  return choose_strided(geometry, facts).value_or(Plan{});
}

}  // namespace dnnshim::softmax
