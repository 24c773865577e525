#include "ops/batch_norm/plan/describe.h"

#include "core/text.h"

namespace dnnshim::batch_norm {
namespace {

constexpr int kMeetings = 3;
constexpr std::array<std::string_view, 9> kNames{"planes",  "cluster_planes",  "grid_planes",
                                                 "columns", "cluster_columns", "grid_columns",
                                                 "strided", "cluster_strided", "grid_strided"};

}  // namespace

std::string_view plan_name(const Plan& plan) {
  return kNames[static_cast<int>(plan.walk) * kMeetings + static_cast<int>(plan.meeting)];
}

std::span<const std::string_view> all_plan_names() { return kNames; }

std::string_view plan_name(const Problem& problem, const Operands& operands, const DeviceFacts& facts) {
  const std::optional<Geometry> geometry = make_geometry(problem, operands);
  return geometry ? plan_name(make_plan(*geometry, facts)) : "none";
}

std::string describe(const Plan& plan) {
  return concat(plan_name(plan), " lanes=", plan.lanes.value(), " threads=", plan.threads,
                " team=", plan.team_blocks.value(), " teams=", plan.teams, " groups=", plan.groups,
                " items=", plan.items.most(), " slots=", plan.slots, " kib=", plan.shared.bytes / 1024,
                " tier=", plan.tier);
}

}  // namespace dnnshim::batch_norm
