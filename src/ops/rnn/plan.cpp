#include "ops/rnn/plan.h"

#include <cmath>

#include "ops/rnn/buffers.h"

namespace dnnshim::rnn {

namespace {

// With so few sequences the steps' latency dwarfs the other products, so TF32 would gain little there.
constexpr int kLargestFmaBatch = 8;

// How many run at once, with a block on each SM. A cluster must fit one GPC, and an H100's have up to 18 SMs.
int resident_clusters(int cluster_blocks, const DeviceFacts& facts) {
  constexpr int kGpcMultiprocessors = 18;
  if (cluster_blocks <= 2 || facts.multiprocessors < kGpcMultiprocessors)
    return std::max(facts.multiprocessors / cluster_blocks, 1);
  return facts.multiprocessors / kGpcMultiprocessors * (kGpcMultiprocessors / cluster_blocks);
}

// The latency of one step, and its share in loading the weights. Each quarter of an SM runs one or two of the
// warps.
int cycles_of_step(const Persistence& shape, int steps) {
  const bool is_crowded = shape.warps > Persistence::kMostWarps / 2;
  const int shared_chunks = std::max(shape.chunks - Persistence::kRegisterChunks, 0);
  const int product = shape.chunks * (is_crowded ? 100 : 66) + shared_chunks * shape.warps * 32;
  return 500 + (shape.cluster_blocks > 1 ? 300 : 0) + shape.cells * (is_crowded ? 160 : 80) +
         (shape.fma_sequences > 0 ? shape.fma_sequences * (product + 60) : product) +
         shape.chunks * 2500 / steps;
}

// Counts the launches, the products, and the sums and states, which go through memory.
std::int64_t cycles_of_gemm_step(const Problem& problem) {
  const Network& net = problem.network;
  const double cells = 1.0 * problem.batch * net.hidden * net.directions;
  return std::llround(7000 * (1 + net.directions) + cells * net.hidden * size_of(problem.type) / 80'000 +
                      cells / 40);
}

std::int64_t cycles_of_fma_step(const Problem& problem, const DeviceFacts& facts) {
  constexpr double kFmasPerCycle = 48;  // of an SM
  const Network& net = problem.network;
  const double fmas = 1.0 * problem.batch * net.directions * kSlots * net.hidden * net.hidden;
  return std::llround(10'000 + fmas / (kFmasPerCycle * facts.multiprocessors));
}

// The cheapest shape whose step takes less than `least_cycles`, if there is one.
Persistence persistence_for(const Problem& problem, bool uses_mma, std::int64_t least_cycles,
                            const DeviceFacts& facts) {
  constexpr int kMostUnits = Persistence::kMostWarps * Persistence::kWarpUnits;  // of a block
  const Network& net = problem.network;
  if (net.is_projected() || net.gates() == 1 || problem.steps == 1 ||
      net.hidden > kMostUnits * kMostClusterBlocks)
    return {};
  const auto units = static_cast<int>(round_up(net.hidden, kMostUnits));
  Persistence best;
  for (int blocks = 1; blocks <= facts.max_cluster_blocks; blocks *= 2) {
    for (int count = 1; count <= (uses_mma ? 2 : Persistence::kColumns / 2); ++count) {
      const Persistence shape{blocks, units / Persistence::kWarpUnits / blocks,
                              units * size_of(problem.type) / (2 * kWarpDepthBytes), uses_mma ? count : 1,
                              uses_mma ? 0 : count};
      const std::int64_t waves = ceil_div(ceil_div(problem.batch, shape.sequences()) * net.directions,
                                          resident_clusters(blocks, facts));
      if (shape.warps > Persistence::kMostWarps ||
          shape.shared_bytes(problem.pass == Pass::backward_data) > facts.shared_bytes_per_block ||
          waves * cycles_of_step(shape, problem.steps) >= least_cycles)
        continue;
      best = shape;
      least_cycles = waves * cycles_of_step(shape, problem.steps);
    }
  }
  return best;
}

// Where TF32 is allowed, cuDNN still keeps the recurrent product in f32 for the persistent algorithms and for
// a few sequences. So do we, if a persistent kernel takes the layer.
Persistence fma_persistence_for(const Problem& problem, const DeviceFacts& facts) {
  if (problem.type != ElementType::f32 || facts.tensor_cores == TensorCores::none) return {};
  if (!problem.allows_tensor_cores)
    return persistence_for(problem, false, cycles_of_fma_step(problem, facts), facts);
  if (!problem.names_persistent_algorithm && problem.batch > kLargestFmaBatch) return {};
  return persistence_for(problem, false, INT64_MAX, facts);
}

// Clusters spread the few tiles of a fused step over the SMs.
Stepping stepping_for(const Problem& problem, std::int64_t columns, std::int64_t depth, const Plan& plan,
                      const DeviceFacts& facts) {
  constexpr int kLeastDepthBytes = 2 * Stepping::kSplits * kWarpDepthBytes;  // of a block
  constexpr int kLargestFusedWeights = 8 << 20;  // in bytes. The fused step's small tiles read them too often
  const bool is_large = columns * depth * size_of(problem.type) > kLargestFusedWeights;
  if ((plan.uses_wgmma || (plan.uses_mma && is_large)) && problem.batch > kLargestFusedBatch)
    return {1, step_parts(problem, columns, depth)};
  const std::int64_t tiles =
      ceil_div(problem.batch, kWarpColumns) * ceil_div(columns, kWarpColumns) * problem.network.directions;
  int blocks = facts.max_cluster_blocks;
  while (blocks > 1 && (tiles > resident_clusters(blocks, facts) ||
                        depth * size_of(problem.type) < std::int64_t{blocks} * kLeastDepthBytes))
    blocks /= 2;
  return {blocks};
}

}  // namespace

Plan make_plan(const Problem& problem, const DeviceFacts& facts) {
  constexpr std::int64_t kMostTmaRows = 1 << 30;
  const Network wide = padded(problem.network);
  const std::int64_t gates = std::int64_t{slots_of(wide)} * wide.hidden;
  const Persistence on_fmas = fma_persistence_for(problem, facts);
  const bool uses_mma = problem.allows_tensor_cores && problem.type != ElementType::f64 &&
                        facts.tensor_cores != TensorCores::none &&
                        (on_fmas.cluster_blocks == 0 || problem.batch > kLargestFmaBatch);
  const bool uses_wgmma =
      uses_mma && facts.tensor_cores == TensorCores::hopper && problem.rows() <= kMostTmaRows;
  Plan plan{uses_mma, uses_wgmma};
  const auto stepping = [&](std::int64_t columns, std::int64_t depth) {
    if (problem.pass == Pass::backward_data) std::swap(columns, depth);
    return stepping_for(problem, columns, depth, plan, facts);
  };
  if (problem.pass == Pass::backward_weights) return plan;
  plan.persistence = on_fmas;
  if (uses_mma && !plan.is_persistent())
    plan.persistence =
        persistence_for(problem, true, cycles_of_gemm_step(problem) * (uses_wgmma ? 1 : 2), facts);
  plan.recurrence = stepping(gates, wide.output);
  plan.projection = stepping(wide.output, wide.hidden);
  return plan;
}

Spaces gpu_spaces(const Problem& problem) {
  if (problem.type == ElementType::f64) return Buffers<double>(problem, nullptr, nullptr).spaces;
  if (problem.type == ElementType::f32) return Buffers<float>(problem, nullptr, nullptr).spaces;
  return Buffers<std::uint16_t>(problem, nullptr, nullptr).spaces;
}

}  // namespace dnnshim::rnn
