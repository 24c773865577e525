#pragma once

#include <array>
#include <cstdint>

// The numbers that choose a plan, from tools/tune on an H100 and an H200. Sizes are of a call's inputs.
namespace dnnshim::batch_norm::tuning {

inline constexpr std::int64_t kKiB = 1024;
inline constexpr std::int64_t kMiB = 1024 * kKiB;

// Threads of a block.
inline constexpr int kLeastBlock = 64;
inline constexpr int kNarrowBlock = 128;
inline constexpr int kMiddleBlock = 256;
inline constexpr int kWideBlock = 512;

// Columns read small planes without edges, but pay more for their sums.
inline constexpr int kFewestPlaneVectors = 4;
inline constexpr int kSmallPlaneVectors = 16;
inline constexpr int kMostLanesForPlanes = 64;
inline constexpr std::int64_t kColumnsForSmallPlanesAbove = 1536 * kKiB;

// Below this, blocks are narrow and few.
inline constexpr std::int64_t kSmallCall = 2 * kMiB;

// Each of a thread's vectors adds to a small call's latency, and too few leave a large one bound by set-up.
struct ThreadShare {
  std::int64_t below_bytes;
  int forward_items;
  int backward_items;
  int most_lone_threads;     // beyond which a group gets a cluster
  int most_crowded_threads;  // of a lone block, where there are many for each multiprocessor
};
inline constexpr std::array<ThreadShare, 4> kThreadShares{{{kMiB, 2, 2, 512, 128},
                                                           {kSmallCall, 4, 4, 512, 128},
                                                           {12 * kMiB, 8, 4, 256, 128},
                                                           {INT64_MAX, 16, 8, 256, 256}}};
inline constexpr int kMostItemsWithEdges = 8;
inline constexpr int kCrowdedBlocks = 4;  // for each SM
inline constexpr int kGeneralBlockShares =
    4;  // halves of an SM's shared memory, for a block of the general tier

// A cluster takes a channel up to this many times what its blocks hold, two to an SM. A larger one is split.
inline constexpr int kMostStreamedShares = 8;

// In a split call, a thread of `apply` loads many vectors, so that few of them fill the shared memory beside
// the sums. Registers allow no more threads than these on an SM then.
inline constexpr int kMostAppliedLoads = 16;
inline constexpr int kThreadsWhileSumming = 1024;
inline constexpr int kSharesOfSummingBlock = 4;  // it takes one of this many parts of the shared memory
inline constexpr std::int64_t kNarrowSumsBelow = 5 * kMiB;
inline constexpr std::int64_t kNarrowApplyBelow = 42 * kMiB;
inline constexpr std::int64_t kMostHintedBackward = 90 * kMiB;  // beyond which hints to L2 cost 3%

// Inference takes 2 items a thread below these sizes, and else 4.
inline constexpr std::int64_t kTinyPlaneInference = 512 * kKiB;
inline constexpr std::int64_t kTinyColumnInference = kMiB;

// NHWC. The narrower a cluster's part of each row, the sooner a split pays.
constexpr std::int64_t most_cluster_block_bytes(int lanes, bool fills_gpu) {
  return (lanes >= 4 && fills_gpu ? 105 : 58) * lanes * kKiB;
}
constexpr int tenths_of_chip_for_clusters(bool plain) { return plain ? 36 : 6; }
inline constexpr int kLongestWholeRow = 32;            // vectors
inline constexpr int kMostVectorsForEightLanes = 128;  // in a row
inline constexpr std::int64_t kStreamedLoneBlockBelow = 112 * kKiB;
inline constexpr std::int64_t kTwoLanesBelow = 4 * kMiB;
inline constexpr std::int64_t kWideBlockAbove = 220 * kKiB;
inline constexpr std::int64_t kMiddleBlockAbove = 16 * kKiB;  // of each input

}  // namespace dnnshim::batch_norm::tuning
