#include "ops/softmax/plan/builders.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <span>

#include "ops/softmax/plan/limits.h"

namespace dnnshim::softmax {
namespace {

constexpr std::int64_t kIntMax = std::numeric_limits<int>::max();

// The driver keeps this much of a multiprocessor's shared memory for each block.
constexpr int kReservedSharedBytes = 1024;

Plan start_plan(const Geometry& geometry, Kernel kernel, std::int64_t threads, int vector) {
  Plan plan;
  plan.kernel = kernel;
  plan.threads = static_cast<int>(round_up(threads, kWarpThreads));
  plan.vector = vector;
  plan.phase = geometry.phase[kOutput];
  plan.rows = geometry.rows;
  plan.axis = geometry.axis;
  return plan;
}

std::optional<Plan> with_blocks(Plan& plan, std::int64_t blocks) {
  if (blocks > kIntMax || plan.threads > max_threads(plan.kernel)) return std::nullopt;
  plan.blocks = static_cast<int>(blocks);
  return plan;
}

// 0 if no compiled size is large enough.
int compiled_items(std::span<const int> compiled, std::int64_t needed) {
  const auto found = std::ranges::lower_bound(compiled, needed);
  return found == compiled.end() ? 0 : *found;
}

int row_alignment(const Geometry& geometry) {
  return geometry.axis.rank == 1 ? common_alignment(geometry, geometry.axis.dims[0]) : 0;
}

int column_alignment(const Geometry& geometry) {
  return geometry.axis.rank == 1 ? common_alignment(geometry, geometry.rows.dims[0]) : 0;
}

bool steps_fit_int(const Geometry& geometry, int positions) {
  return std::ranges::all_of(geometry.axis.dims[0].stride,
                             [=](std::int64_t stride) { return std::abs(stride) <= kIntMax / positions; });
}

int dynamic_shared_limit(const DeviceFacts& facts) {
  return facts.shared_bytes_per_block - kStaticSharedBytes;
}

bool all_resident(const Plan& plan, const DeviceFacts& facts, std::int64_t blocks) {
  const int by_registers = max_threads(plan.kernel) / plan.threads;
  const int by_memory =
      facts.shared_bytes_per_multiprocessor / (plan.shared_bytes + kStaticSharedBytes + kReservedSharedBytes);
  return blocks <= std::int64_t{std::min(by_registers, by_memory)} * facts.multiprocessors;
}

// Sizes shared memory for threads that own up to `owned` vectors each, in `teams` teams.
std::optional<Plan> with_staging(Plan& plan, const Geometry& geometry, const DeviceFacts& facts,
                                 Staging staging, std::int64_t teams, std::int64_t owned) {
  const int scratch_bytes = plan.kernel == Kernel::staged_rows
                                ? 0
                                : column_scratch(plan.width.value(), plan.depth, staging.team_blocks) *
                                      real_bytes(geometry.element_bytes());
  const auto item_bytes = static_cast<int>(geometry.input_bytes(std::int64_t{plan.threads} * plan.vector));
  const int room = (std::min(staging.shared_bytes, dynamic_shared_limit(facts)) - scratch_bytes) / item_bytes;
  // A thread's first and last vectors may be partial, and only those kept on chip can be.
  if (room < std::min<std::int64_t>(owned, 2) || owned > kIntMax || teams > kIntMax) return std::nullopt;

  plan.items = static_cast<int>(std::min<std::int64_t>(owned, room));
  plan.streams = owned > room;
  plan.shared_bytes = plan.items * item_bytes + scratch_bytes;
  plan.team_blocks = Count(staging.team_blocks);
  plan.cooperative = staging.cooperative;
  const std::int64_t blocks = teams * staging.team_blocks;
  const bool can_meet = staging.cooperative
                            ? facts.cooperative_launch && plan.kernel == Kernel::staged_rows &&
                                  all_resident(plan, facts, blocks)
                            : staging.team_blocks <= facts.max_cluster_blocks;
  return can_meet ? with_blocks(plan, blocks) : std::nullopt;
}

// For kernels that read `length` contiguous elements from the cache line that they start in.
std::optional<Plan> with_run_staging(Plan& plan, const Geometry& geometry, const DeviceFacts& facts,
                                     Staging staging, std::int64_t length) {
  const int line = kCacheLineBytes / geometry.element_bytes();
  std::int64_t starts = plan.phase;
  for (int d = 0; d < plan.rows.rank; ++d) starts |= plan.rows.dims[d].stride[kOutput];
  const int lead = starts % line == 0 ? 0 : line - 1;
  const std::int64_t span = std::int64_t{plan.lanes.value()} * plan.vector * staging.team_blocks;
  return with_staging(plan, geometry, facts, staging, plan.rows.count, ceil_div(lead + length, span));
}

}  // namespace

std::optional<Plan> plan_register_rows(const Geometry& geometry, int lanes, int threads) {
  const int alignment = row_alignment(geometry);
  const int vector = geometry.vector();
  const bool valid_team = lanes > kWarpThreads ? lanes == threads : std::has_single_bit(unsigned(lanes));
  if (alignment == 0 || !valid_team || threads % kWarpThreads != 0) return std::nullopt;

  Plan plan = start_plan(geometry, Kernel::register_rows, threads, vector);
  plan.ragged = alignment < vector || geometry.length() % vector != 0;
  plan.items = compiled_items(kRegisterRowItems, ceil_div(geometry.length() / vector, lanes));
  if (plan.items == 0 || !fits_registers(plan.items * vector, geometry.inputs, geometry.element_bytes()) ||
      (plan.ragged && lanes < vector)) {
    return std::nullopt;
  }
  plan.lanes = Count(lanes);
  plan.rows_per_block = threads / lanes;
  return with_blocks(plan, ceil_div(geometry.rows.count, plan.rows_per_block));
}

std::optional<Plan> plan_packed_rows(const Geometry& geometry, const DeviceFacts& facts, int lanes,
                                     int threads, int passes) {
  const bool dense =
      geometry.rows.count == 1 ||
      (geometry.rows.rank == 1 && geometry.has_stride(geometry.rows.dims[0], geometry.length()));
  if (row_alignment(geometry) == 0 || !dense) return std::nullopt;

  Plan plan = start_plan(geometry, Kernel::packed_rows, threads, geometry.vector());
  plan.items = compiled_items(kPackedRowItems, ceil_div(geometry.length(), lanes));
  if (plan.items == 0 || !fits_registers(plan.items, geometry.inputs, geometry.element_bytes())) {
    return std::nullopt;
  }
  plan.lanes = Count(lanes);
  plan.rows_per_block = plan.threads / lanes * passes;
  const int runs = geometry.inputs + (geometry.reads_output ? 1 : 0);
  const int run_elements = plan.rows_per_block * static_cast<int>(geometry.length());
  plan.shared_bytes = runs * packed_run_vectors(run_elements, plan.vector) * kVectorBytes;
  if (plan.shared_bytes > dynamic_shared_limit(facts)) return std::nullopt;
  return with_blocks(plan, ceil_div(geometry.rows.count, plan.rows_per_block));
}

std::optional<Plan> plan_staged_rows(const Geometry& geometry, const DeviceFacts& facts, int threads,
                                     Staging staging) {
  if (row_alignment(geometry) == 0) return std::nullopt;
  Plan plan = start_plan(geometry, Kernel::staged_rows, threads, geometry.vector());
  plan.lanes = Count(plan.threads);
  // Each cooperating block borrows a whole vector of the output from the first round of its threads.
  if (staging.cooperative &&
      geometry.length() < std::int64_t{plan.threads} * plan.vector * staging.team_blocks) {
    return std::nullopt;
  }
  return with_run_staging(plan, geometry, facts, staging, geometry.length());
}

std::optional<Plan> plan_register_columns(const Geometry& geometry, bool wide, int threads) {
  const int items = compiled_items(kRegisterColumnItems, geometry.length());
  if (items == 0 || geometry.axis.rank != 1 || geometry.type == ElementType::int8) return std::nullopt;
  if (!steps_fit_int(geometry, 1)) return std::nullopt;
  const int vector = wide ? register_column_vector(items, geometry.element_bytes()) : 1;
  if (wide &&
      (vector == 1 || column_alignment(geometry) < vector || geometry.rows.dims[0].size % vector != 0)) {
    return std::nullopt;
  }
  const int columns = vector * register_column_repeats(items, vector);
  if (!fits_registers(items * columns, geometry.inputs, geometry.element_bytes())) return std::nullopt;

  Plan plan = start_plan(geometry, Kernel::register_columns, threads, vector);
  plan.items = items;
  return with_blocks(plan, ceil_div(geometry.rows.count, std::int64_t{plan.threads} * columns));
}

std::optional<Plan> plan_staged_columns(const Geometry& geometry, const DeviceFacts& facts, int lanes,
                                        int depth, Staging staging) {
  const int alignment = column_alignment(geometry);
  const int vector = geometry.vector();
  const std::int64_t columns = geometry.rows.dims[0].size;
  const std::int64_t axis_stride = geometry.axis.dims[0].stride[kOutput];
  if (alignment == 0 || geometry.length() == 1 || axis_stride < columns) return std::nullopt;

  const int overhang = vector - alignment;
  const std::int64_t bands = ceil_div(columns, lanes * vector - overhang);
  const auto width = static_cast<int>(bands == 1 ? columns : lanes * vector - overhang);
  lanes = static_cast<int>(ceil_div(width + overhang, vector));
  // A thread's step must be whole vectors.
  const auto period =
      static_cast<int>(vector / std::gcd(axis_stride * staging.team_blocks, std::int64_t{vector}));
  depth = static_cast<int>(round_up(depth, period));
  if (bands > kIntMax || !steps_fit_int(geometry, depth * staging.team_blocks)) return std::nullopt;

  Plan plan = start_plan(geometry, Kernel::staged_columns, std::int64_t{lanes} * depth, vector);
  plan.rows = geometry.rows.without_innermost();
  plan.slab_columns = columns;
  plan.lanes = Count(lanes);
  plan.bands = Count(static_cast<int>(bands));
  plan.width = Count(width);
  plan.depth = depth;
  return with_staging(plan, geometry, facts, staging, plan.rows.count * bands,
                      ceil_div(geometry.length(), std::int64_t{depth} * staging.team_blocks));
}

std::optional<Plan> plan_folded_columns(const Geometry& geometry, const DeviceFacts& facts, int threads,
                                        Staging staging) {
  const int vector = geometry.vector();
  const std::int64_t columns = geometry.rows.dims[0].size;
  const std::int64_t period = columns / std::gcd(columns, std::int64_t{vector});
  if (column_alignment(geometry) == 0 || !geometry.has_stride(geometry.axis.dims[0], columns) ||
      period > max_threads(Kernel::folded_columns)) {
    return std::nullopt;
  }
  const auto lanes = static_cast<int>(std::max<std::int64_t>(threads / period, 1) * period);
  Plan plan = start_plan(geometry, Kernel::folded_columns, lanes, vector);
  plan.rows = geometry.rows.without_innermost();
  plan.slab_columns = columns;
  plan.lanes = Count(lanes);
  plan.width = Count(static_cast<int>(columns));
  plan.depth = static_cast<int>(std::int64_t{lanes} * vector / columns);
  return with_run_staging(plan, geometry, facts, staging, geometry.length() * columns);
}

std::optional<Plan> plan_strided(const Geometry& geometry, const DeviceFacts& facts, int width, int depth,
                                 Staging staging) {
  Plan plan = start_plan(geometry, Kernel::strided, std::int64_t{width} * depth, 1);
  plan.along_first = runs_along_rows(geometry);
  plan.lanes = Count(plan.along_first ? depth : width);
  plan.width = Count(width);
  plan.depth = depth;
  return with_staging(plan, geometry, facts, staging, ceil_div(geometry.rows.count, width),
                      ceil_div(geometry.length(), std::int64_t{depth} * staging.team_blocks));
}

bool runs_along_rows(const Geometry& geometry) {
  return geometry.rows.count == 1 ||
         std::abs(geometry.axis.dims[0].stride[kOutput]) <= std::abs(geometry.rows.dims[0].stride[kOutput]);
}

}  // namespace dnnshim::softmax
