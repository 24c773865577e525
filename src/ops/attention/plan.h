#pragma once

#include <optional>
#include <vector>

#include "core/device_facts.h"
#include "core/gpu_sizes.h"
#include "core/integer_math.h"
#include "ops/attention/problem.h"

namespace dnnshim::attention {

inline constexpr int kElementBytes = 2;
inline constexpr int kWarps = 4;
inline constexpr int kThreads = kWarps * kWarpThreads;

enum class Kernel : std::uint8_t {
  forward,
  split_forward,  // for few queries: the keys are split among blocks, and among a block's warps
  merge,          // of its splits
  query_gradient,
  key_value_gradients,
  key_gradient,  // the widest heads have no registers for both
  value_gradient,
  bias_gradient,
};

// A block keeps `rows` of one sequence, and takes the other `columns` at a time. Rows are queries, but for
// the gradients of keys and values.
struct Tile {
  int rows;
  int columns;
};

// Kernels are compiled for widths of 64, 128 and 256. Each tile fits the 99 KB of an sm_86 block.
constexpr Tile tile_of(Kernel kernel, int width) {
  switch (kernel) {
    case Kernel::forward: return width <= 128 ? Tile{128, 64} : Tile{64, 32};
    case Kernel::split_forward: return {16, 64};
    case Kernel::bias_gradient: return {64, 64};
    default: return width == 64 ? Tile{128, 32} : width == 128 ? Tile{64, 64} : Tile{64, 16};
  }
}

// Stages of keys, and as many of values. With few queries, one stage cannot saturate the memory's bandwidth.
constexpr int stages_of(Kernel kernel, int width) {
  return kernel != Kernel::split_forward ? 1 : width == 64 ? 3 : width == 128 ? 2 : 1;
}

// Rows in shared memory are 16 bytes longer than their elements, so that ldmatrix meets no bank conflict.
constexpr int pitch_of(int columns) { return columns + 8; }

// dBias takes a head this many columns at a time.
inline constexpr int kBiasGradientWidth = 64;

// What the backward pass keeps of each query, in the workspace.
struct alignas(8) RowTerms {
  float statistic;  // +inf where no key counts, which makes every weight 0
  float delta;      // delta_factor * sum(dO * O)
};

// The workspace has RowTerms for whole tiles of any kernel.
constexpr int rows_with_terms(int queries) { return (queries + 127) / 128 * 128; }

// A row of O from some of the keys: `width` sums of weighted values, then the largest score and the sum of
// the weights.
constexpr int partial_floats(int width) { return width + 4; }

// A warp merges this many columns of a row.
inline constexpr int kMergedColumns = 32;

struct Step {
  Kernel kernel = Kernel::forward;
  int width = 0;
  int blocks = 0;
  int shared_bytes = 0;
  int row_tiles = 1;
  int splits = 1;
  // The heads of a group that a block takes. Forward, they share the tile: its rows are queries x heads.
  FastDivmod group;
  bool writes_keys = true;
  bool writes_values = true;
  // Found at each call: nothing is added to the scores or dropped, and K and V are whole aligned rows.
  bool is_plain = false;
  bool sums_dq = false;  // with atomics, in the place of a kernel that computes the scores again
};

struct Plan {
  std::vector<Step> steps;
  std::int64_t workspace_bytes = 0;  // with room to align it
  bool prefers_wgmma = false;        // see hopper/plan.h
  std::vector<Step> unordered_steps{};
};

// Nothing if the kernels cannot run the problem on this card.
std::optional<Plan> make_plan(const Problem& problem, const DeviceFacts& facts);

// Whether each of its rows is whole aligned vectors, if it is used.
bool has_whole_vectors(const Problem& problem, Port port);

bool can_run(const Plan& plan, const DeviceFacts& facts);

// What a kernel is given.
struct Arguments {
  Arguments(const Problem& bound, const Step& planned, void* any_workspace);

  constexpr bool adds_to_scores() const {
    return problem.has(kBias) || problem.has(kSlopes) || filling_masks > 0;
  }

  // Otherwise the forward pass makes the scale part of the exponential's factor.
  constexpr bool scales_first() const {
    return adds_to_scores() || !(problem.scale >= 0x1p-20F && problem.scale <= 1);
  }

  Problem problem;
  Step step;
  void* workspace;
  FastDivmod key_group;  // the heads of Q for each of K
  FastDivmod key_page_rows;
  FastDivmod value_page_rows;
  // Masks up to the last finite fill are applied one by one. The others merge, and let whole tiles be
  // skipped.
  int filling_masks = 0;
};

constexpr RowTerms terms_of(const Problem& problem, float statistic, float sum_of_products) {
  return {statistic == -INFINITY ? INFINITY : statistic, sum_of_products * problem.delta_factor};
}

}  // namespace dnnshim::attention
