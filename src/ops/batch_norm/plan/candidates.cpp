#include "ops/batch_norm/plan/candidates.h"

#include <algorithm>
#include <set>

#include "ops/batch_norm/plan/builder.h"
#include "ops/batch_norm/plan/describe.h"
#include "ops/batch_norm/plan/limits.h"

namespace dnnshim::batch_norm {
namespace {

class Collector {
 public:
  Collector(const Geometry& geometry, const DeviceFacts& facts) : geometry_(geometry), facts_(facts) {
    keep(make_plan(geometry, facts));
  }

  void add_walk(Walk walk, int lanes) {
    for (const int threads : {32, 64, 128, 256, 512, 1024}) {
      const Choice choice{.walk = walk, .lanes = lanes, .threads = threads};
      const std::optional<Plan> alone = build_plan(geometry_, facts_, choice);
      if (!alone) continue;
      if (geometry_.pass == Pass::inference) {
        add_independent_blocks(choice, *alone);
      } else {
        add_clusters(choice, *alone);
        add_grids(choice, *alone);
      }
    }
  }

  std::vector<Plan> take() { return std::move(plans_); }

 private:
  void keep(const Plan& plan) {
    if (seen_.insert(describe(plan)).second) plans_.push_back(plan);
  }

  // Leaves out plans whose threads have next to nothing to do, or whose blocks leave most of the GPU idle.
  void add(const Choice& choice) {
    const std::optional<Plan> plan = build_plan(geometry_, facts_, choice);
    if (!plan || (plan->items.whole == 0 && (choice.team_blocks > 1 || choice.threads > 256))) return;
    if (plan->items.most() > 64 && plan->blocks() * plan->threads < facts_.multiprocessors * 200) return;
    keep(*plan);
  }

  void add_independent_blocks(Choice choice, const Plan& alone) {
    for (const int items : {1, 2, 4, 8, 16}) {
      choice.team_blocks = static_cast<int>(ceil_div(alone.items.most(), items));
      if (choice.threads <= 512) add(choice);
    }
  }

  void add_clusters(Choice choice, const Plan& alone) {
    for (const int blocks : {1, 2, 4, 8, 16}) {
      choice.team_blocks = blocks;
      choice.meeting = blocks > 1 ? Meeting::cluster : Meeting::none;
      if (blocks > 1 && alone.items.most() < 2 * blocks && alone.groups >= facts_.multiprocessors) break;
      for (const int together : {1, 2, 3, 4}) {
        choice.blocks_per_multiprocessor = together;
        const int threads = together * choice.threads;
        if (threads <= 1024 && (threads >= 256 || together == 4)) add(choice);
      }
    }
  }

  void add_grids(Choice choice, const Plan& alone) {
    choice.meeting = Meeting::grid;
    for (const int together : {1, 2, 4}) {
      choice.blocks_per_multiprocessor = together;
      if (together * choice.threads < 256) continue;
      const int blocks = together * facts_.multiprocessors;
      // From all groups at once to one at a time.
      for (std::int64_t rounds = 1; rounds < 2 * alone.groups;
           rounds += std::max<std::int64_t>(1, rounds / 2)) {
        choice.team_blocks = static_cast<int>(blocks / ceil_div(alone.groups, rounds));
        const std::optional<Plan> plan =
            choice.team_blocks > 1 ? build_plan(geometry_, facts_, choice) : std::nullopt;
        if (!plan) continue;
        if (rounds > 1 && plan->shared.bytes * together < facts_.shared_bytes_per_multiprocessor / 2) break;
        if (rounds > 1 && plan->items.most() > 3 * plan->slots) continue;
        add(choice);
      }
    }
  }

  const Geometry& geometry_;
  const DeviceFacts& facts_;
  std::vector<Plan> plans_;
  std::set<std::string> seen_;
};

}  // namespace

std::vector<Plan> candidate_plans(const Geometry& geometry, const DeviceFacts& facts) {
  Collector collector(geometry, facts);
  const bool has_planes = plane_vectors(geometry) > 0;
  if (has_planes) collector.add_walk(Walk::planes, 1);

  const int least = least_column_lanes(geometry);
  if (least == 1) {
    const std::int64_t across = row_vectors(geometry);
    for (const int lanes : {1, 2, 4, 8, 16, 32}) {
      if (lanes < 2 * across && (lanes > 1 || across <= 8)) collector.add_walk(Walk::columns, lanes);
    }
    if (across <= 64) collector.add_walk(Walk::columns, static_cast<int>(across));
  } else if (least > 0 && least <= 256) {
    collector.add_walk(Walk::columns, least);
  }

  if (!has_planes && least == 0) {
    for (const int lanes : {1, 3, 32}) {
      if (lanes == 1 || lanes < 2 * geometry.channels.count) collector.add_walk(Walk::strided, lanes);
    }
  }
  return collector.take();
}

}  // namespace dnnshim::batch_norm
