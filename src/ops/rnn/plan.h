#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "core/device_facts.h"
#include "core/gpu_sizes.h"
#include "ops/rnn/problem.h"

namespace dnnshim::rnn {

inline constexpr int kWidthMultiple = 8;

// A unit of an LSTM or a GRU has this many neighbouring columns. See slot_of.
inline constexpr int kSlots = 4;

// A warp multiplies so many columns, so many bytes deep, at a time.
inline constexpr int kWarpColumns = 32;
inline constexpr int kWarpDepthBytes = 64;

// These keep the rows that a warp reads together in different banks: factors in bytes, and sums in elements.
constexpr int shared_pitch(int depth_bytes) { return depth_bytes + kVectorBytes; }
constexpr int partial_pitch(int columns) { return columns + kWidthMultiple; }

// How the persistent kernels divide a layer.
struct Persistence {
  static constexpr int kWarpUnits = kWarpColumns / kSlots;
  static constexpr int kMostWarps = 8;  // which may have 255 registers
  static constexpr int kColumns = 8;    // of mma.sync: a cluster's sequences, or twice as many
  // A warp's weights come in chunks of kWarpDepthBytes from each half of its depth.
  static constexpr int kChunkBytes = kWarpColumns * 2 * kWarpDepthBytes;
  static constexpr int kRegisterChunks = 5;

  int cluster_blocks = 0;  // 0 if each step is a launch
  int warps = 0;
  int chunks = 0;
  int cells = 0;          // that a thread computes, each of another sequence
  int fma_sequences = 0;  // unless 0, the recurrent product is in full f32, and a cluster has so few

  constexpr int most_sequences() const { return cells * kColumns / 2; }
  constexpr int sequences() const { return fma_sequences > 0 ? fma_sequences : most_sequences(); }

  // Backward, so many partial sums make each gradient.
  constexpr int sources() const { return cluster_blocks > kSlots ? cluster_blocks : kSlots; }

  // A thread's inputs come so many steps early, less one.
  static constexpr int kInputStages = 4;

  // Shared memory has the barriers, the weights that registers lack room for, the inputs, and what the warps
  // exchange.
  static constexpr int kBarrierBytes = 128;
  constexpr int inputs_start() const {
    return kBarrierBytes + (chunks > kRegisterChunks ? chunks - kRegisterChunks : 0) * warps * kChunkBytes;
  }
  constexpr int input_bytes(bool is_backward) const {  // of a stage
    return warps * kWarpThreads * cells * (is_backward ? kSlots + 2 : kSlots) *
           static_cast<int>(sizeof(float));
  }
  constexpr int exchange_start(bool is_backward) const {
    return inputs_start() + kInputStages * input_bytes(is_backward);
  }
  constexpr int state_bytes() const { return chunks * 2 * kWarpDepthBytes * kColumns; }
  constexpr int gradient_bytes() const { return state_bytes() * kSlots / cluster_blocks; }
  constexpr int sums_bytes() const {
    return sources() * warps * kWarpUnits * most_sequences() * static_cast<int>(sizeof(float));
  }
  constexpr int shared_bytes(bool is_backward) const {
    return exchange_start(is_backward) +
           (is_backward ? gradient_bytes() + 2 * sums_bytes() : 2 * state_bytes());
  }
};

// How a step that is not in a persistent kernel divides its product.
struct Stepping {
  static constexpr int kSplits = 4;  // warps that share the depth of a tile
  static constexpr int kStages = 3;

  int cluster_blocks = 1;  // which share its depth too
  int gemm_parts = 0;      // unless 0, a GEMM leaves so many partial sums to a second kernel
};

// Up to this batch, one fused launch is quicker than a GEMM and a second kernel.
inline constexpr int kLargestFusedBatch = 32;

inline constexpr std::array<std::string_view, 5> kPlanNames{"fma_steps", "mma_steps", "wgmma_steps",
                                                            "fma_persistent", "mma_persistent"};

struct Plan {
  bool uses_mma = false;
  bool uses_wgmma = false;  // for the products that take all steps at once
  Persistence persistence{};
  Stepping recurrence{};
  Stepping projection{};

  bool is_persistent() const { return persistence.cluster_blocks > 0; }
  std::string_view name() const {
    if (is_persistent()) return kPlanNames[persistence.fma_sequences > 0 ? 3 : 4];
    return kPlanNames[uses_wgmma && recurrence.gemm_parts > 0 ? 2 : int{uses_mma}];
  }
};

Plan make_plan(const Problem& problem, const DeviceFacts& facts);

struct Spaces {
  std::size_t workspace = 0;
  std::size_t reserve = 0;
};

// The spaces of the problem's pass. They are the same for every plan and card, and for all lengths.
Spaces gpu_spaces(const Problem& problem);

}  // namespace dnnshim::rnn
