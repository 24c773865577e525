#include "ops/batch_norm/plan/plan.h"

#include <algorithm>

#include "ops/batch_norm/plan/builder.h"
#include "ops/batch_norm/plan/limits.h"

namespace dnnshim::batch_norm {
namespace {

Choice choose_walk(const Geometry& geometry) {
  const int least = least_column_lanes(geometry);
  const int vectors = plane_vectors(geometry);
  if (least == 1 && vectors < 8) {
    const std::int64_t across = geometry.channels.count * geometry.regular->plane / geometry.vector();
    return {.walk = Walk::columns, .lanes = static_cast<int>(std::min<std::int64_t>(across, 8))};
  }
  if (least > 0 && least <= 64 && vectors < 32) return {.walk = Walk::columns, .lanes = least};
  if (vectors > 0) return {.walk = Walk::planes};
  const bool side_by_side = geometry.channels.rank > 0 &&
                            (geometry.values.rank == 0 ||
                             geometry.channels.axis[0].strides[kX] < geometry.values.axis[0].strides[kX]);
  return {.walk = Walk::strided,
          .lanes = side_by_side ? static_cast<int>(std::min<std::int64_t>(geometry.channels.count, 32)) : 1};
}

}  // namespace

Plan make_plan(const Geometry& geometry, const DeviceFacts& facts) {
  Choice choice = choose_walk(geometry);
  std::optional<Plan> alone = build_plan(geometry, facts, choice);
  if (!alone) {
    choice.threads = 128;
    alone = build_plan(geometry, facts, choice);
  }
  if (!alone) return {};
  const int items = alone->items.most();
  if (geometry.pass == Pass::inference) {
    choice.team_blocks = static_cast<int>(ceil_div(items, 8));
    return build_plan(geometry, facts, choice).value_or(*alone);
  }
  choice.blocks_per_multiprocessor = 2;
  const auto blocks = static_cast<int>(ceil_div(items * geometry.inputs(), 24));
  if (blocks > facts.max_cluster_blocks) {
    Choice grid = choice;
    grid.meeting = Meeting::grid;
    const int resident = 2 * facts.multiprocessors;
    grid.team_blocks = resident / static_cast<int>(choice.walk == Walk::planes
                                                       ? std::max(1, resident / blocks)
                                                       : std::min<std::int64_t>(alone->groups, resident));
    if (const std::optional<Plan> plan = build_plan(geometry, facts, grid)) return *plan;
  }
  choice.team_blocks = std::min<int>(std::bit_ceil<unsigned>(blocks), facts.max_cluster_blocks);
  choice.meeting = choice.team_blocks > 1 ? Meeting::cluster : Meeting::none;
  return build_plan(geometry, facts, choice).value_or(*alone);
}

}  // namespace dnnshim::batch_norm
