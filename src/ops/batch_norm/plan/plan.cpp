#include "ops/batch_norm/plan/plan.h"

#include <algorithm>

#include "core/power_of_two.h"
#include "ops/batch_norm/plan/builder.h"
#include "ops/batch_norm/plan/limits.h"
#include "ops/batch_norm/plan/tuning.h"

namespace dnnshim::batch_norm {
namespace {

using namespace tuning;

class Chooser {
 public:
  Chooser(const Geometry& geometry, const DeviceFacts& facts)
      : geometry_(geometry), facts_(facts), bytes_(geometry.channel_bytes() * geometry.channels.count) {}

  Plan choose() const {
    const int least_lanes = least_column_lanes(geometry_);
    const int vectors = plane_vectors(geometry_);
    std::optional<Plan> plan;
    if (least_lanes > 0 && prefers_columns(least_lanes, vectors)) {
      plan = least_lanes == 1 ? narrow_columns() : share({.walk = Walk::columns, .lanes = least_lanes});
    }
    if (!plan && vectors > 0) plan = share({.walk = Walk::planes});
    return plan ? *plan : strided().value_or(Plan{});
  }

 private:
  bool infers() const { return geometry_.pass == Pass::inference; }
  std::int64_t chip_bytes() const {
    return std::int64_t{facts_.multiprocessors} * facts_.shared_bytes_per_block;
  }

  bool prefers_columns(int least_lanes, int vectors) const {
    if (vectors < kFewestPlaneVectors) return true;
    if (least_lanes > kMostLanesForPlanes) return false;
    return infers() || (vectors < kSmallPlaneVectors && bytes_ > kColumnsForSmallPlanesAbove);
  }

  std::int64_t groups(const Choice& choice) const {
    return choice.walk == Walk::columns ? ceil_div(row_vectors(geometry_), choice.lanes)
                                        : ceil_div(geometry_.channels.count, choice.lanes);
  }

  // Accesses that one group takes of each input.
  std::int64_t accesses(const Choice& choice) const {
    if (choice.walk == Walk::strided) return geometry_.values.count * choice.lanes;
    if (choice.walk == Walk::planes) return geometry_.regular->runs * plane_vectors(geometry_);
    return geometry_.values.count * geometry_.channels.count / geometry_.vector() / row_vectors(geometry_) *
           choice.lanes;
  }

  std::int64_t group_bytes(const Choice& choice) const {
    return accesses(choice) * geometry_.inputs() * kVectorBytes;
  }

  // Steps down in size until the card can run it.
  std::optional<Plan> build(Choice choice) const {
    const bool in_cluster = choice.meeting == Meeting::none && choice.team_blocks > 1 && !infers();
    if (in_cluster) choice.meeting = Meeting::cluster;
    choice.threads = std::max(choice.threads, power_of_two(choice.lanes, kWarpThreads, 512));
    std::optional<Plan> plan = build_plan(geometry_, facts_, choice);
    while (!plan && (choice.blocks_per_multiprocessor > 1 || choice.threads > kWarpThreads)) {
      if (choice.blocks_per_multiprocessor > 1) {
        choice.blocks_per_multiprocessor /= 2;
        if (choice.meeting == Meeting::grid) choice.team_blocks = std::max(choice.team_blocks / 2, 2);
      } else {
        choice.threads /= 2;
      }
      plan = build_plan(geometry_, facts_, choice);
    }
    return plan;
  }

  // Inference has no teams, just small blocks.
  std::optional<Plan> split(Choice choice, int items) const {
    choice.threads = bytes_ < kSmallCall ? 128 : 256;
    if (choice.walk == Walk::columns)
      choice.threads = std::max(
          choice.threads, power_of_two(choice.lanes * geometry_.vector() / geometry_.regular->plane, 1, 512));
    const std::int64_t blocks = ceil_div(accesses(choice), std::int64_t{choice.threads} * items);
    choice.team_blocks = static_cast<int>(std::min<std::int64_t>(blocks, 1 << 20));
    if (blocks == 1) choice.threads = power_of_two(ceil_div(accesses(choice), items), 64, choice.threads);
    return build(choice);
  }

  // Groups take turns, about twice as many bytes at once as shared memory holds: L2 keeps the rest.
  std::optional<Plan> across_grid(Choice choice) const {
    const std::int64_t at_once = std::max<std::int64_t>(1, 2 * chip_bytes() / group_bytes(choice));
    const std::int64_t teams = ceil_div(groups(choice), ceil_div(groups(choice), at_once));
    const bool wide =
        choice.walk == Walk::planes ? teams < 8 : bytes_ > chip_bytes() / 2 || choice.lanes > 32;
    choice.meeting = Meeting::grid;
    choice.threads = wide ? 512 : 256;
    choice.blocks_per_multiprocessor = wide || choice.walk == Walk::columns ? 1 : 2;
    const std::int64_t resident = facts_.multiprocessors * choice.blocks_per_multiprocessor / teams;
    // Each block, and each team, takes a place on the board for every channel of its group.
    const std::int64_t posted = teams * ceil_div(geometry_.channels.count, groups(choice));
    choice.team_blocks = static_cast<int>(std::min(resident, board_places(geometry_) / posted - 1));
    return choice.team_blocks > 1 && facts_.cooperative_launch ? build(choice) : std::nullopt;
  }

  // For groups of a fixed size, of which there are usually many. Small blocks that come and go keep memory
  // busy while others add up.
  std::optional<Plan> share(Choice choice) const {
    if (infers()) return split(choice, bytes_ < kTinyPlaneInference ? 2 : 4);
    const std::int64_t bytes = group_bytes(choice);
    const std::int64_t block_limit = facts_.shared_bytes_per_multiprocessor / 2 - 2 * kKiB;
    const bool few = groups(choice) * facts_.max_cluster_blocks < facts_.multiprocessors / 2;
    if (bytes > facts_.max_cluster_blocks * (few ? block_limit / 2 : block_limit)) {
      if (const std::optional<Plan> plan = across_grid(choice)) return plan;
    }
    // The general kernels have half as many threads to hide their set-up behind, so each takes more.
    const int large_blocks = power_of_two(ceil_div(bytes, 4 * block_limit), 1, facts_.max_cluster_blocks);
    if (!has_plain_kernels(geometry_) && bytes > block_limit &&
        groups(choice) * large_blocks >= facts_.multiprocessors / 2) {
      choice.team_blocks = large_blocks;
      choice.threads = 512;
      return build(choice);
    }
    const ThreadShare& size =
        *std::ranges::find_if(kThreadShares, [&](auto& row) { return bytes_ < row.below_bytes; });
    int items = geometry_.inputs() == 1 ? size.forward_items : size.backward_items;
    if (choice.walk == Walk::planes && geometry_.regular->plane % geometry_.vector() != 0)
      items = std::min(items, kMostItemsWithEdges);
    const std::int64_t threads = ceil_div(accesses(choice), items);
    const bool crowded = groups(choice) > 4 * facts_.multiprocessors;
    if (threads <= size.most_lone_threads) {
      choice.threads =
          power_of_two(crowded ? threads : 2 * threads, 64, crowded ? size.most_crowded_threads : 256);
    } else {
      choice.team_blocks = power_of_two(ceil_div(threads, 128), 1,
                                        std::min(facts_.max_cluster_blocks, choice.lanes > 1 ? 8 : 16));
      choice.threads = power_of_two(ceil_div(threads, choice.team_blocks), 128, 512);
    }
    choice.blocks_per_multiprocessor = 2;
    return build(choice);
  }

  // NHWC, in groups of `most` lanes. A short row that they do not divide is best taken whole.
  Choice columns_of(int most) const {
    const std::int64_t across = row_vectors(geometry_);
    return {.walk = Walk::columns,
            .lanes = across % most != 0 && across <= 32 ? static_cast<int>(across) : most};
  }

  std::optional<Plan> narrow_columns() const {
    if (infers()) return bytes_ < kTinyColumnInference ? split(columns_of(8), 2) : split(columns_of(16), 4);
    const Choice local = columns_in_clusters();
    if (bytes_ > chip_bytes() * tenths_of_chip_for_clusters(has_plain_kernels(geometry_)) / 10 ||
        group_bytes(local) / local.team_blocks > most_cluster_block_bytes(local.lanes)) {
      const bool wide =
          row_vectors(geometry_) % 16 == 0 && bytes_ > 2 * chip_bytes() && geometry_.inputs() == 1;
      if (const std::optional<Plan> plan = across_grid(columns_of(wide ? 16 : 8))) return plan;
      // The sums of a whole row may outgrow a small shared memory.
      if (const std::optional<Plan> plan = across_grid({.walk = Walk::columns, .lanes = 8})) return plan;
    }
    return build(local);
  }

  // Half of the multiprocessors can draw all of memory's bandwidth. Narrower groups make more clusters.
  Choice columns_in_clusters() const {
    const std::int64_t across = row_vectors(geometry_);
    const int enough = std::max(1, facts_.multiprocessors / 2 - 2);
    Choice choice{.walk = Walk::columns, .lanes = across == 128 && bytes_ > chip_bytes() * 2 / 3 ? 8 : 4};
    while (choice.lanes > (across > 4 ? 2 : 1) && groups(choice) * facts_.max_cluster_blocks < enough)
      choice.lanes /= 2;
    if (groups(choice) >= enough && bytes_ < kTwoLanesBelow) choice.lanes = 2;
    while (choice.lanes < 16 && accesses(choice) < 256 && groups(choice) >= 2 * enough) choice.lanes *= 2;

    // The general kernels are bound by their instructions, and want every multiprocessor.
    const bool plain = has_plain_kernels(geometry_);
    const bool doubles =
        plain ? groups(choice) >= enough / 2 && bytes_ > chip_bytes() / 2 : bytes_ > kSmallCall;
    const int blocks = doubles ? 2 * enough : enough;
    choice.team_blocks = power_of_two(ceil_div(blocks, groups(choice)), 1, facts_.max_cluster_blocks);
    const std::int64_t block_bytes = group_bytes(choice) / choice.team_blocks;
    choice.threads = block_bytes > kWideBlockAbove                          ? 512
                     : block_bytes > kMiddleBlockAbove * geometry_.inputs() ? 256
                                                                            : 128;
    choice.blocks_per_multiprocessor = choice.threads == 512 ? 1 : 2;
    while (choice.team_blocks > 1 && accesses(choice) < choice.threads * choice.team_blocks * 3 / 2)
      choice.team_blocks /= 2;
    return choice;
  }

  std::optional<Plan> strided() const {
    const Axes& channels = geometry_.channels;
    const Axes& values = geometry_.values;
    const bool side_by_side =
        channels.rank > 0 && (values.rank == 0 || channels.axis[0].strides[kX] < values.axis[0].strides[kX]);
    Choice choice{
        .walk = Walk::strided,
        .lanes = side_by_side ? static_cast<int>(std::min<std::int64_t>(channels.count, kWarpThreads)) : 1};
    if (infers()) return split(choice, 4);

    const std::int64_t blocks =
        std::min(ceil_div(accesses(choice), 4 * choice.threads), 2 * facts_.multiprocessors / groups(choice));
    if (blocks > facts_.max_cluster_blocks && facts_.cooperative_launch) {
      Choice grid = choice;
      grid.meeting = Meeting::grid;
      grid.team_blocks = static_cast<int>(blocks);
      grid.blocks_per_multiprocessor = 2;
      if (const std::optional<Plan> plan = build(grid)) return plan;
    }
    choice.team_blocks = power_of_two(blocks / 2 + 1, 1, facts_.max_cluster_blocks);
    choice.threads = power_of_two(accesses(choice), kWarpThreads, choice.threads);
    return build(choice);
  }

  const Geometry& geometry_;
  const DeviceFacts& facts_;
  std::int64_t bytes_;  // of the inputs
};

}  // namespace

Plan make_plan(const Geometry& geometry, const DeviceFacts& facts) {
  return Chooser(geometry, facts).choose();
}

}  // namespace dnnshim::batch_norm
