#pragma once

#include <cstdint>

namespace dnnshim {

// The matrix instructions that both the card and the code built for it have. Each includes those before it.
// Cards after Hopper have Ampere's.
enum class TensorCores : std::uint8_t { none, ampere, hopper };

// A cluster starts only when one GPC has room for all its blocks. On an H100, clusters of 16 never start
// beside a kernel that holds 24 SMs and waits for them, as NCCL's may. Those of 8 start beside 48.
inline constexpr int kMostClusterBlocks = 8;

// All that a plan may know about a GPU, or about the part of it that a context has.
struct DeviceFacts {
  int multiprocessors = 0;
  int shared_bytes_per_block = 0;
  int shared_bytes_per_multiprocessor = 0;
  int max_cluster_blocks = 1;  // 1 where the card, or the code built for it, has no clusters
  bool has_scratch = false;    // see cuda/scratch.h
  TensorCores tensor_cores = TensorCores::none;

  constexpr bool operator==(const DeviceFacts&) const = default;
};

// The card that plans are tuned on, and that the harness assumes when it has none.
inline constexpr DeviceFacts kHopperFacts{132,  227 * 1024,         228 * 1024, kMostClusterBlocks,
                                          true, TensorCores::hopper};

}  // namespace dnnshim
