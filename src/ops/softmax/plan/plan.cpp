#include "ops/softmax/plan/plan.h"

#include <algorithm>
#include <bit>

#include "ops/softmax/plan/builders.h"
#include "ops/softmax/plan/limits.h"
#include "ops/softmax/plan/tuning.h"

namespace dnnshim::softmax {
namespace {

// The first power of two from `value` up, kept within bounds that are powers of two.
int power_of_two(std::int64_t value, int least, int most) {
  return static_cast<int>(
      std::bit_ceil(static_cast<std::uint64_t>(std::clamp<std::int64_t>(value, least, most))));
}

class Chooser {
 public:
  Chooser(const Geometry& geometry, const DeviceFacts& facts)
      : geometry_(geometry),
        facts_(facts),
        tuning_(tuning_for(geometry.inputs, geometry.element_bytes())),
        length_(geometry.length()),
        small_(geometry.input_bytes(length_ * geometry.rows.count) <
               std::int64_t{kLatencyBoundBytes} * facts.multiprocessors) {}

  std::optional<Plan> choose() const {
    using Choice = std::optional<Plan> (Chooser::*)() const;
    for (const Choice choice :
         {&Chooser::tiny_rows, &Chooser::packed_rows, &Chooser::register_rows, &Chooser::staged_rows,
          &Chooser::scalar_rows, &Chooser::short_columns, &Chooser::folded_columns, &Chooser::staged_columns,
          &Chooser::scalar_columns}) {
      if (std::optional<Plan> plan = (this->*choice)()) return plan;
    }
    return strided();
  }

 private:
  static constexpr int kBlockThreads = 128;
  static constexpr int kMostRegisterThreads = max_threads(Kernel::register_rows);

  bool forward() const { return geometry_.inputs == 1; }

  std::optional<Plan> in_registers(bool wide, std::int64_t lanes) const {
    if (lanes > kMostRegisterThreads) return std::nullopt;
    if (lanes > kWarpThreads) {
      const auto threads = static_cast<int>(round_up(lanes, kWarpThreads));
      return plan_register_rows(geometry_, wide, threads, threads);
    }
    const int group = power_of_two(lanes, 1, kWarpThreads);
    return plan_register_rows(geometry_, wide, group,
                              power_of_two(group * geometry_.rows.count, kWarpThreads, kBlockThreads));
  }

  std::optional<Plan> tiny_rows() const {
    const bool few = length_ * geometry_.rows.count <= std::int64_t{facts_.multiprocessors} * kWarpThreads;
    return few && length_ <= kWarpThreads ? in_registers(false, length_) : std::nullopt;
  }

  std::optional<Plan> packed_rows() const {
    if (geometry_.row_alignment == 0 || !geometry_.has_ragged_rows() ||
        length_ > tuning_.longest_packed_row || (small_ && length_ >= geometry_.vector())) {
      return std::nullopt;
    }
    const auto [lanes, passes] = packing(tuning_.packed_items);
    return plan_packed_rows(geometry_, facts_, lanes, tuning_.packed_threads, passes);
  }

  // Lanes to a row, and rows to each group of lanes.
  std::pair<int, int> packing(int most_items) const {
    const int lanes = power_of_two(ceil_div(length_, most_items), 1, kWarpThreads);
    const std::int64_t passes =
        std::clamp<std::int64_t>(std::int64_t{tuning_.packed_elements} * lanes / length_, 1, 16);
    return {lanes, small_ ? 1 : static_cast<int>(std::bit_floor(static_cast<unsigned>(passes)))};
  }

  std::optional<Plan> register_rows() const {
    if (geometry_.row_alignment == 0) return std::nullopt;
    const std::int64_t vectors = length_ / geometry_.vector();
    if (vectors > kMostRegisterVectors) {
      // One large block for each multiprocessor has no neighbours to overlap with anyway.
      const bool one_wave =
          geometry_.rows.count <= facts_.multiprocessors && 4 * geometry_.rows.count > facts_.multiprocessors;
      return one_wave ? in_registers(true, std::min<std::int64_t>(ceil_div(vectors, 4), kMostRegisterThreads))
                      : std::nullopt;
    }
    const bool ragged = geometry_.has_ragged_rows();
    // Fewer lanes than this would use only part of each sector that one of their loads touches.
    const int coalescing =
        power_of_two(vectors * geometry_.inputs / 2, vectors > 1 ? 2 : 1, 4 * geometry_.inputs);
    const int least = std::max(coalescing, ragged ? geometry_.vector() : 1);
    if (small_) return in_registers(true, std::clamp<std::int64_t>(vectors, least, kMostRegisterThreads));

    // A row takes one item more to stay within a warp, and forward also to pay for its ragged ends.
    if (vectors > std::int64_t{tuning_.warp_items + 1} * kWarpThreads)
      return in_registers(true, ceil_div(vectors, tuning_.block_items));
    const int items = tuning_.warp_items + (ragged && forward() ? 1 : 0);
    return in_registers(true, std::clamp<std::int64_t>(ceil_div(vectors, items), least, kWarpThreads));
  }

  // Enough blocks for each to hold at most `block_bytes` of the team's input, and for the teams to fill the
  // GPU.
  int cluster_blocks(std::int64_t teams, std::int64_t team_bytes, int block_bytes) const {
    const std::int64_t to_fill =
        std::min(ceil_div(facts_.multiprocessors, teams), team_bytes / kLeastClusterBlockBytes);
    return power_of_two(std::max(ceil_div(team_bytes, block_bytes), to_fill), 1, facts_.max_cluster_blocks);
  }

  std::optional<Plan> staged_rows() const {
    if (geometry_.row_alignment == 0) return std::nullopt;
    const std::int64_t bytes = geometry_.input_bytes(length_);
    const std::int64_t rows = geometry_.rows.count;
    const int blocks = cluster_blocks(rows, bytes, tuning_.staged_block_kib * 1024);
    const std::int64_t block_bytes = bytes / blocks;
    // Grid barriers cost a few microseconds, so they pay only for a few rows that clusters could not hold.
    if (block_bytes > shared_allowance(facts_, 2) &&
        rows * blocks <= 2 * std::int64_t{facts_.multiprocessors} && 2 * rows <= facts_.multiprocessors) {
      const Staging grid{static_cast<int>(facts_.multiprocessors / rows), shared_allowance(facts_, 1), true};
      if (std::optional<Plan> plan = plan_staged_rows(geometry_, facts_, 2 * kStagedThreads, grid))
        return plan;
    }
    int threads = kStagedThreads;
    if (block_bytes > shared_allowance(facts_, 3)) threads *= 2;
    if (block_bytes < tuning_.full_block_kib * 1024L && rows * blocks > 2L * facts_.multiprocessors)
      threads /= 2;
    return plan_staged_rows(geometry_, facts_, threads, {blocks, shared_allowance(facts_, 2)});
  }

  // Contiguous rows of tensors that are not aligned alike.
  std::optional<Plan> scalar_rows() const {
    const int items = length_ > std::int64_t{4} * kWarpThreads ? 16 : 4;
    return in_registers(false, ceil_div(length_, items));
  }

  std::optional<Plan> packed_columns() const {
    const auto [lanes, passes] = packing(12);
    return plan_packed_columns(geometry_, facts_, lanes, kBlockThreads, passes);
  }

  std::optional<Plan> short_columns() const {
    // A warp's loads from so few columns would touch many sectors for little.
    const bool narrow = geometry_.rows.dims[0].size * geometry_.element_bytes() < 32;
    if (narrow && length_ <= 96 && !small_) {
      if (std::optional<Plan> plan = packed_columns()) return plan;
    }
    if (std::optional<Plan> plan = plan_register_columns(geometry_, true, forward() ? 64 : kBlockThreads))
      return plan;
    if (length_ <= tuning_.longest_packed_column) {
      if (std::optional<Plan> plan = packed_columns()) return plan;
    }
    return length_ <= tuning_.longest_scalar_column || small_ ? scalar_columns() : std::nullopt;
  }

  std::optional<Plan> scalar_columns() const {
    return plan_register_columns(geometry_, false, small_ || geometry_.element_bytes() == 2 ? 64 : 256);
  }

  int column_items() const { return small_ ? 4 : tuning_.column_items; }
  int half_vector() const { return std::max(geometry_.vector() / 2, 2); }

  std::optional<Plan> folded_columns() const {
    const std::int64_t columns = geometry_.rows.dims[0].size;
    const std::int64_t slabs = geometry_.rows.count / columns;
    const std::int64_t bytes = geometry_.input_bytes(length_ * columns);
    // Wider slabs split into bands, which need less of a cluster, unless the bands would be ragged.
    const bool bands_serve = geometry_.column_alignment >= half_vector() || small_;
    const bool large =
        bytes > (bands_serve ? 2 : facts_.max_cluster_blocks) * std::int64_t{kFoldedBlockBytes};
    const int widest_bytes = large || small_ ? 256 : 1024;
    if (geometry_.column_alignment == 0 || columns * geometry_.element_bytes() > widest_bytes)
      return std::nullopt;
    const int scale = forward() && bytes > kFoldedBlockBytes && !small_ ? 2 : 1;
    const int blocks = cluster_blocks(slabs, bytes, scale * kFoldedBlockBytes);
    const std::int64_t half_vectors = length_ * columns / half_vector() / blocks;
    const int threads = power_of_two(half_vectors / column_items(), 64, scale * kStagedThreads);
    const Staging staging{blocks, shared_allowance(facts_, 2)};
    const bool whole_vectors =
        forward() ? geometry_.element_bytes() > 2 && threads >= kStagedThreads : threads == 64;
    if (!whole_vectors) {
      if (std::optional<Plan> plan = plan_folded_columns(geometry_, facts_, true, threads, staging))
        return plan;
    }
    return plan_folded_columns(geometry_, facts_, false, threads, staging);
  }

  std::optional<Plan> staged_columns() const {
    if (geometry_.column_alignment == 0) return std::nullopt;
    std::int64_t levels = ceil_div(length_, column_items());
    // Backward needs full blocks to keep enough loads in flight.
    if (!forward()) levels = power_of_two(ceil_div(4 * levels, 5), 1, 1 << 30);
    // A wide band wastes less on its overhang, and a narrow one needs less of a cluster.
    int lanes =
        geometry_.column_alignment < half_vector() || (!forward() && !small_ && levels <= 16) ? 32 : 16;
    const auto needs_more_than = [&](int blocks) {
      return levels * lanes > std::int64_t{kStagedThreads} * blocks;
    };
    const bool half_vectors = small_ || !needs_more_than(4) || (forward() && geometry_.element_bytes() == 2);
    if (!half_vectors) lanes /= 2;
    if (small_ || needs_more_than(facts_.max_cluster_blocks)) lanes /= 2;

    const int blocks = power_of_two(ceil_div(levels * lanes, kStagedThreads), 1, facts_.max_cluster_blocks);
    const auto depth =
        static_cast<int>(std::min<std::int64_t>(ceil_div(levels, blocks), kStagedThreads / lanes));
    if (!small_) lanes = std::min(static_cast<int>(std::bit_floor(unsigned(kStagedThreads / depth))), 64);
    const Staging staging{blocks, shared_allowance(facts_, 2)};
    if (std::optional<Plan> plan =
            plan_staged_columns(geometry_, facts_, half_vectors, lanes, depth, staging))
      return plan;
    // Only whole vectors can be streamed.
    return plan_staged_columns(geometry_, facts_, false, 8, kStagedThreads / 8, staging);
  }

  std::optional<Plan> strided() const {
    const int most_width = power_of_two(geometry_.rows.count, 1, kWarpThreads);
    const int depth = power_of_two(length_ / 8, 1,
                                   runs_along_rows(geometry_) ? kStagedThreads : kStagedThreads / most_width);
    const int width = kStagedThreads / depth;
    const int blocks =
        cluster_blocks(ceil_div(geometry_.rows.count, width), geometry_.input_bytes(length_ * width),
                       tuning_.staged_block_kib * 1024);
    return plan_strided(geometry_, facts_, width, depth, {blocks, shared_allowance(facts_, 3)});
  }

  const Geometry& geometry_;
  const DeviceFacts& facts_;
  const Tuning& tuning_;
  std::int64_t length_;
  bool small_;
};

}  // namespace

Plan make_plan(const Geometry& geometry, const DeviceFacts& facts) {
  return Chooser(geometry, facts).choose().value_or(Plan{});
}

}  // namespace dnnshim::softmax
