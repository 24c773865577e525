#include "ops/batch_norm/plan/plan.h"

#include <algorithm>

#include "core/integer_math.h"
#include "ops/batch_norm/plan/builder.h"
#include "ops/batch_norm/plan/tuning.h"

namespace dnnshim::batch_norm {
namespace {

using namespace tuning;

class Chooser {
 public:
  Chooser(const Geometry& geometry, const DeviceFacts& facts)
      : geometry_(geometry), facts_(facts), bytes_(geometry.channel_bytes() * geometry.channels.count) {}

  Schedule choose() const {
    const int least_lanes = least_column_lanes(geometry_);
    const int vectors = plane_vectors(geometry_);
    std::optional<Schedule> schedule;
    if (least_lanes > 0 && prefers_columns(least_lanes, vectors)) {
      schedule = least_lanes == 1 ? narrow_columns()
                                  : fixed_groups({.mapping = Mapping::columns, .lanes = least_lanes});
    }
    if (!schedule && vectors > 0) schedule = fixed_groups({.mapping = Mapping::planes});
    return schedule ? *schedule : strided().value_or(Schedule{});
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
    return choice.mapping == Mapping::columns ? ceil_div(row_vectors(geometry_), choice.lanes)
                                              : ceil_div(geometry_.channels.count, choice.lanes);
  }

  // Accesses that one group takes of each input.
  std::int64_t accesses(const Choice& choice) const {
    if (choice.mapping == Mapping::strided) return geometry_.values.count * choice.lanes;
    if (choice.mapping == Mapping::planes) return geometry_.regular->runs * plane_vectors(geometry_);
    return geometry_.values.count * geometry_.channels.count / geometry_.vector() / row_vectors(geometry_) *
           choice.lanes;
  }

  std::int64_t group_bytes(const Choice& choice) const {
    return accesses(choice) * geometry_.inputs() * kVectorBytes;
  }

  // Steps down in size until the card can run it.
  std::optional<Plan> build(Choice choice) const {
    choice.threads = std::max(choice.threads, power_of_two(choice.lanes, kWarpThreads, kWideBlock));
    std::optional<Plan> plan = build_plan(geometry_, facts_, choice);
    while (!plan && (choice.blocks_per_multiprocessor > 1 || choice.threads > kWarpThreads)) {
      (choice.blocks_per_multiprocessor > 1 ? choice.blocks_per_multiprocessor : choice.threads) /= 2;
      plan = build_plan(geometry_, facts_, choice);
    }
    return plan;
  }

  static std::optional<Schedule> alone(const std::optional<Plan>& plan) {
    return plan ? std::optional(Schedule{*plan}) : std::nullopt;
  }

  // Threads enough for each channel of a group to have one.
  int threads_for_channels(const Choice& choice) const {
    if (choice.mapping != Mapping::columns) return 1;
    return power_of_two(choice.lanes * geometry_.vector() / geometry_.regular->plane, 1, kWideBlock);
  }

  // Many small blocks that come and go.
  std::optional<Plan> apply(Choice choice, int items) const {
    choice.phase = Phase::apply;
    choice.threads = std::max(bytes_ < kSmallCall || !infers() ? kNarrowBlock : kMiddleBlock,
                              threads_for_channels(choice));
    const std::int64_t blocks = ceil_div(accesses(choice) / choice.lanes,
                                         std::int64_t{std::max(choice.threads / choice.lanes, 1)} * items);
    choice.group_blocks = static_cast<int>(std::min<std::int64_t>(blocks, 1 << 20));
    if (blocks == 1)
      choice.threads = power_of_two(ceil_div(accesses(choice), items), kLeastBlock, choice.threads);
    return build(choice);
  }

  // One wave of blocks sums all groups side by side, so that L2 ends up with what `apply` reads first.
  std::optional<Schedule> split(Choice summing, Choice applying) const {
    summing.phase = Phase::sums;
    summing.threads = std::max(kMiddleBlock, threads_for_channels(summing));
    summing.blocks_per_multiprocessor = kSharesOfSummingBlock;
    applying.evicts_first = geometry_.inputs() == 1 || bytes_ < kMostHintedBackward;
    // Single elements need more threads to keep memory busy.
    const std::int64_t resident =
        std::int64_t{facts_.multiprocessors} * (summing.mapping == Mapping::strided ? 4 : 1);
    summing.group_blocks =
        static_cast<int>(std::min(resident / groups(summing), accesses(summing) / summing.threads));
    if (summing.group_blocks < 2) return std::nullopt;
    const std::optional<Plan> sums = build(summing);
    const std::int64_t loads = bytes_ / (std::int64_t{facts_.multiprocessors} * kMiddleBlock * kVectorBytes);
    const int items = power_of_two(loads, 4, kMostAppliedLoads) / geometry_.inputs();
    const std::optional<Plan> rest = sums ? apply(applying, items) : std::nullopt;
    return sums && rest ? std::optional(overlap(facts_, *sums, *rest)) : std::nullopt;
  }

  // For groups of a fixed size, of which there are usually many. Small blocks that come and go keep memory
  // busy while others add up.
  std::optional<Schedule> fixed_groups(Choice choice) const {
    if (infers()) return alone(apply(choice, bytes_ < kTinyPlaneInference ? 2 : 4));
    const std::int64_t bytes = group_bytes(choice);
    const std::int64_t block_limit = facts_.shared_bytes_per_multiprocessor / 2 - 2 * kKiB;
    const bool few = groups(choice) * facts_.max_cluster_blocks < facts_.multiprocessors / 2;
    if (bytes > facts_.max_cluster_blocks * (few ? block_limit / 2 : kMostStreamedShares * block_limit)) {
      if (const std::optional<Schedule> schedule = split(choice, choice)) return schedule;
    }
    // The general kernels have half as many threads to hide their set-up behind, so each takes more.
    const int large_blocks =
        power_of_two(ceil_div(bytes, kGeneralBlockShares * block_limit), 1, facts_.max_cluster_blocks);
    if (!has_plain_kernels(geometry_) && bytes > block_limit &&
        groups(choice) * large_blocks >= facts_.multiprocessors / 2) {
      choice.group_blocks = large_blocks;
      choice.threads = kWideBlock;
      return alone(build(choice));
    }
    const ThreadShare& size =
        *std::ranges::find_if(kThreadShares, [&](auto& row) { return bytes_ < row.below_bytes; });
    int items = geometry_.inputs() == 1 ? size.forward_items : size.backward_items;
    if (choice.mapping == Mapping::planes && geometry_.regular->plane % geometry_.vector() != 0)
      items = std::min(items, kMostItemsWithEdges);
    const std::int64_t threads = ceil_div(accesses(choice), items);
    const bool crowded = groups(choice) > kCrowdedBlocks * facts_.multiprocessors;
    if (threads <= size.most_lone_threads) {
      choice.threads = power_of_two(crowded ? threads : 2 * threads, kLeastBlock,
                                    crowded ? size.most_crowded_threads : kMiddleBlock);
    } else {
      choice.group_blocks = power_of_two(ceil_div(threads, kNarrowBlock), 1, facts_.max_cluster_blocks);
      choice.threads = power_of_two(ceil_div(threads, choice.group_blocks), kNarrowBlock, kWideBlock);
    }
    // Blocks that stream are bound to one wide block's threads an SM.
    const std::int64_t block_bytes = bytes / choice.group_blocks;
    const bool many = groups(choice) >= facts_.multiprocessors;
    choice.blocks_per_multiprocessor = block_bytes > (many ? 1 : 2) * block_limit ? 1 : 2;
    if (block_bytes > block_limit) choice.threads = kWideBlock / choice.blocks_per_multiprocessor;
    return alone(build(choice));
  }

  // NHWC, in groups of `most` lanes. A short row that they do not divide is best taken whole.
  Choice columns_of(int most) const {
    const std::int64_t across = row_vectors(geometry_);
    return {.mapping = Mapping::columns,
            .lanes = across % most != 0 && across <= kLongestWholeRow ? static_cast<int>(across) : most};
  }

  std::optional<Schedule> narrow_columns() const {
    if (infers())
      return alone(bytes_ < kTinyColumnInference ? apply(columns_of(8), 2) : apply(columns_of(16), 4));
    const Choice local = columns_in_clusters();
    const std::int64_t blocks = groups(local) * local.group_blocks;
    const bool fills_gpu = 4 * blocks >= 3 * facts_.multiprocessors;
    if (bytes_ > chip_bytes() * tenths_of_chip_for_clusters(has_plain_kernels(geometry_)) / 10 ||
        group_bytes(local) / local.group_blocks > most_cluster_block_bytes(local.lanes, fills_gpu) ||
        (bytes_ > kSmallCall && 3 * blocks < facts_.multiprocessors)) {
      // Narrow groups leave fewer partial sums to merge, and their blocks need fewer totals to start.
      const std::int64_t across = row_vectors(geometry_);
      const int summed = bytes_ < kNarrowSumsBelow && across % 4 == 0 ? 4 : 16;
      const int applied = across % 8 == 0 ? 8 : across % 4 == 0 && bytes_ < kNarrowApplyBelow ? 4 : 16;
      if (const std::optional<Schedule> schedule =
              split(columns_of(summed), columns_of(std::min(summed, applied))))
        return schedule;
      // The sums of a whole row may outgrow a small shared memory.
      const Choice narrow{.mapping = Mapping::columns, .lanes = 8};
      if (const std::optional<Schedule> schedule = split(narrow, narrow)) return schedule;
    }
    return alone(build(local));
  }

  // Half of the multiprocessors can draw all of memory's bandwidth. Narrower groups make more clusters.
  Choice columns_in_clusters() const {
    const std::int64_t across = row_vectors(geometry_);
    const int enough = std::max(1, facts_.multiprocessors / 2 - 2);
    Choice choice{.mapping = Mapping::columns,
                  .lanes = across <= kMostVectorsForEightLanes && bytes_ > chip_bytes() * 2 / 3 ? 8 : 4};
    while (choice.lanes > (across > 4 ? 2 : 1) && groups(choice) * facts_.max_cluster_blocks < enough)
      choice.lanes /= 2;
    if (groups(choice) >= enough && bytes_ < kTwoLanesBelow) choice.lanes = 2;
    while (choice.lanes < 16 && accesses(choice) < kMiddleBlock && groups(choice) >= 2 * enough)
      choice.lanes *= 2;

    // The general kernels are bound by their instructions, and want every multiprocessor.
    const bool plain = has_plain_kernels(geometry_);
    const bool doubles =
        plain ? groups(choice) >= enough / 2 && bytes_ > chip_bytes() / 2 : bytes_ > kSmallCall;
    const int blocks = doubles ? 2 * enough : enough;
    choice.group_blocks = power_of_two(ceil_div(blocks, groups(choice)), 1, facts_.max_cluster_blocks);
    if (2 * choice.group_blocks <= facts_.max_cluster_blocks &&
        group_bytes(choice) / choice.group_blocks > most_cluster_block_bytes(std::min(choice.lanes, 4), true))
      choice.group_blocks *= 2;
    const std::int64_t block_bytes = group_bytes(choice) / choice.group_blocks;
    choice.threads = block_bytes > kWideBlockAbove                          ? kWideBlock
                     : block_bytes > kMiddleBlockAbove * geometry_.inputs() ? kMiddleBlock
                                                                            : kNarrowBlock;
    choice.blocks_per_multiprocessor = choice.threads == kWideBlock ? 1 : 2;
    // Alone on its SM, a block that streams sums while it loads. One that holds everything would wait.
    if (choice.lanes >= 4 && block_bytes < kStreamedLoneBlockBelow &&
        groups(choice) * choice.group_blocks <= facts_.multiprocessors)
      choice.blocks_per_multiprocessor = 3;
    while (choice.group_blocks > 1 && accesses(choice) < choice.threads * choice.group_blocks * 3 / 2)
      choice.group_blocks /= 2;
    return choice;
  }

  std::optional<Schedule> strided() const {
    const Dimensions& channels = geometry_.channels;
    const Dimensions& values = geometry_.values;
    const bool side_by_side =
        channels.rank > 0 && (values.rank == 0 || channels.dims[0].strides[kX] < values.dims[0].strides[kX]);
    Choice choice{
        .mapping = Mapping::strided,
        .lanes = side_by_side ? static_cast<int>(std::min<std::int64_t>(channels.count, kWarpThreads)) : 1};
    if (infers()) return alone(apply(choice, 4));

    const std::int64_t blocks =
        std::min(ceil_div(accesses(choice), 4 * choice.threads), 2 * facts_.multiprocessors / groups(choice));
    if (blocks > facts_.max_cluster_blocks) {
      if (const std::optional<Schedule> schedule = split(choice, choice)) return schedule;
    }
    choice.group_blocks = power_of_two(blocks / 2 + 1, 1, facts_.max_cluster_blocks);
    choice.threads = power_of_two(accesses(choice), kWarpThreads, choice.threads);
    return alone(build(choice));
  }

  const Geometry& geometry_;
  const DeviceFacts& facts_;
  std::int64_t bytes_;  // of the inputs
};

}  // namespace

Schedule make_schedule(const Geometry& geometry, const DeviceFacts& facts) {
  return Chooser(geometry, facts).choose();
}

}  // namespace dnnshim::batch_norm
