#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/softmax/plan/plan.h"

// Which elements a thread owns. Kernels call these, and so do the tests that check plans without a GPU.
namespace dnnshim::softmax {

struct ThreadId {
  int block;
  int thread;
};

constexpr Offsets shifted(Offsets at, std::int64_t elements) {
  for (std::int64_t& offset : at) offset += elements;
  return at;
}

// Strides that the plan has checked to fit 32 bits, so that an address takes one instruction.
using Steps = std::array<int, kMaxTensors>;

constexpr Steps axis_steps(const Plan& plan, int positions) {
  Steps steps{};
  for (int t = 0; t < kMaxTensors; ++t) steps[t] = static_cast<int>(plan.axis.dims[0].stride[t]) * positions;
  return steps;
}

constexpr Offsets times(const Steps& steps, int count) {
  Offsets at{};
  for (int t = 0; t < kMaxTensors; ++t) at[t] = std::int64_t{steps[t]} * count;
  return at;
}

// How far an offset in the output lies past a boundary of `elements`, a power of two.
constexpr int past_boundary(const Plan& plan, std::int64_t offset, int elements) {
  return static_cast<int>(offset + plan.phase) & (elements - 1);
}

// Bit k says that element k of a vector belongs to the tensor.
using Mask = unsigned;

constexpr Mask whole_mask(int vector) { return (1U << vector) - 1; }

// For a vector that starts at `position` in a run of `length`, possibly before it.
template <class Index>
constexpr Mask mask_at(Index position, Index length, int vector) {
  const int before = static_cast<int>(std::clamp<Index>(-position, 0, vector));
  const int through = static_cast<int>(std::clamp<Index>(length - position, 0, vector));
  return whole_mask(through) & ~whole_mask(before);
}

// register_rows. A lane takes vectors lane, lane + lanes, ... of the row's aligned body, and element `lane`
// of the head before it and of the tail after it.
struct RowShare {
  Offsets row{};
  int lane = 0;
  int head = 0;
  int vectors = 0;
  int tail = 0;
};

constexpr RowShare row_share(const Plan& plan, ThreadId id, int vector, bool ragged) {
  const auto [row_in_block, lane] = plan.lanes.split(id.thread);
  const std::int64_t row = std::int64_t{id.block} * plan.rows_per_block + row_in_block;
  const unsigned length = row < plan.rows.count ? static_cast<unsigned>(plan.axis.count) : 0;
  RowShare share{.row = plan.rows.offsets(row), .lane = lane};
  if (ragged) {
    const unsigned to_boundary = -past_boundary(plan, share.row[kOutput], vector) & (vector - 1);
    share.head = static_cast<int>(std::min(to_boundary, length));
    share.tail = static_cast<int>((length - share.head) % vector);
  }
  share.vectors = static_cast<int>((length - share.head) / vector);
  return share;
}

// packed_rows. A block copies its rows as one run that starts `lead` elements into a vector.
struct PackedRun {
  std::int64_t start;
  int lead;
  int rows;
};

constexpr PackedRun packed_run(const Plan& plan, int block, int vector) {
  const std::int64_t first_row = std::int64_t{block} * plan.rows_per_block;
  const std::int64_t start = first_row * plan.axis.count;
  return {start, past_boundary(plan, start, vector),
          static_cast<int>(std::min<std::int64_t>(plan.rows_per_block, plan.rows.count - first_row))};
}

// The consecutive positions of a packed row that one of its lanes computes.
struct Piece {
  int first;
  int count;
};

constexpr Piece packed_piece(const Plan& plan, int lane) {
  const int length = static_cast<int>(plan.axis.count);
  const int each = plan.lanes.split(length + plan.lanes.value() - 1).quotient;
  return {lane * each, std::clamp(length - lane * each, 0, each)};
}

// register_columns. The first of `vector` adjacent columns; past the last one, the thread is idle.
constexpr std::int64_t first_column(const Plan& plan, ThreadId id, int vector, int repeats, int repeat) {
  return ((std::int64_t{id.block} * repeats + repeat) * plan.threads + id.thread) * vector;
}

// Staged kernels. Where a thread's partial results go in its block's table of depth by width.
struct Seat {
  int slot = 0;      // of element 0
  Mask seated = 0;   // which elements have a slot
  int capacity = 0;  // slots wrap here

  constexpr int slot_of(int element) const {
    return slot + element >= capacity ? slot + element - capacity : slot + element;
  }
};

// Staged kernels. A thread owns `count` evenly spaced vectors, and element k of each lies in one column.
struct Strand {
  Offsets start{};
  Steps step{};
  int count = 0;
  Mask first = 0;
  Mask middle = 0;
  Mask last = 0;
  Seat seat;

  constexpr Offsets from_start(const Plan& /*plan*/, int index) const { return times(step, index); }
};

// How many of first, first + step, ... lie below `end`.
constexpr int steps_below(std::int64_t first, int step, std::int64_t end) {
  if (first >= end) return 0;
  const std::int64_t distance = end - first - 1;
  return 1 + static_cast<int>(distance < Divisor::kDividendLimit ? static_cast<unsigned>(distance) / step
                                                                 : distance / step);
}

// staged_rows and folded_columns. A team reads one run from the cache line that it starts in. Its step is
// a multiple of the slab's columns, which is what keeps each element of a thread's vectors in one column.
constexpr Strand run_strand(const Plan& plan, ThreadId id, int vector) {
  const auto [team, rank] = plan.team_blocks.split(id.block);
  const Offsets run = plan.rows.offsets(team);
  const std::int64_t length = plan.axis.count * plan.slab_columns;
  const int lead = past_boundary(plan, run[kOutput], vector * (kCacheLineBytes / kVectorBytes));
  const int block_span = plan.lanes.value() * vector;
  const int step = block_span * plan.team_blocks.value();
  const int in_block = id.thread * vector - lead;
  const std::int64_t position = rank * block_span + in_block;

  Strand strand{
      .start = shifted(run, position), .step = {step, step, step}, .seat = {.capacity = block_span}};
  if (id.thread >= plan.lanes.value()) return strand;
  strand.count = steps_below(position, step, length);
  strand.first = mask_at(position, length, vector);
  strand.middle = whole_mask(vector);
  strand.last = mask_at(position + std::int64_t{strand.count - 1} * step, length, vector);
  strand.seat.slot = in_block < 0 ? in_block + block_span : in_block;
  strand.seat.seated = whole_mask(vector);
  return strand;
}

// staged_columns. A thread takes every so-manieth position, chosen so that all start equally far into a
// vector. Its vectors are aligned in memory, so those at the band's sides hang over into other columns.
constexpr Strand band_strand(const Plan& plan, ThreadId id, int vector) {
  const auto [team, rank] = plan.team_blocks.split(id.block);
  const auto [slab, band] = plan.bands.split(team);
  const auto [level, lane] = plan.lanes.split(id.thread);
  const int width = plan.width.value();
  const std::int64_t band_start = std::int64_t{band} * width;
  const int position = rank * plan.depth + level;
  const int step = plan.depth * plan.team_blocks.value();
  const Dimension& axis = plan.axis.dims[0];
  const Offsets line = shifted(IndexMap::advanced(plan.rows.offsets(slab), axis, position), band_start);
  const int column = lane * vector - past_boundary(plan, line[kOutput], vector);

  Strand strand{.start = shifted(line, column),
                .step = axis_steps(plan, step),
                .seat = {.slot = level * width + column, .capacity = plan.depth * width}};
  if (level >= plan.depth) return strand;
  const int columns = static_cast<int>(std::min<std::int64_t>(width, plan.slab_columns - band_start));
  strand.first = strand.middle = strand.last = mask_at(column, columns, vector);
  strand.count = strand.middle == 0 ? 0 : steps_below(position, step, plan.axis.count);
  strand.seat.seated = mask_at(column, width, vector);
  return strand;
}

// strided. Like a Strand of single elements, but a row may span several dimensions.
struct LooseStrand {
  static constexpr Mask first = 1;
  static constexpr Mask middle = 1;
  static constexpr Mask last = 1;

  Offsets start{};
  int position = 0;
  int step = 0;
  int count = 0;
  Seat seat;

  constexpr Offsets from_start(const Plan& plan, int index) const {
    return plan.axis.offsets(position + std::int64_t{index} * step);
  }
};

constexpr LooseStrand loose_strand(const Plan& plan, ThreadId id) {
  const auto [team, rank] = plan.team_blocks.split(id.block);
  const auto [slow, fast] = plan.lanes.split(id.thread);
  const int level = plan.along_first ? fast : slow;
  const int column = plan.along_first ? slow : fast;
  const int width = plan.width.value();
  const std::int64_t row = std::int64_t{team} * width + column;

  LooseStrand strand{.start = plan.rows.offsets(row),
                     .position = rank * plan.depth + level,
                     .step = plan.depth * plan.team_blocks.value(),
                     .seat = {.slot = level * width + column, .capacity = plan.depth * width}};
  if (level >= plan.depth || column >= width) return strand;
  strand.count = row < plan.rows.count ? steps_below(strand.position, strand.step, plan.axis.count) : 0;
  strand.seat.seated = 1;
  return strand;
}

}  // namespace dnnshim::softmax
