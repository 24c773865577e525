#pragma once

#include <cstdint>

namespace dnnshim {

// The matrix instructions that both the card and the code built for it have. Each includes those before it.
// Cards after Hopper have Ampere's.
enum class TensorCores : std::uint8_t { none, ampere, hopper };

// All that a plan may know about a GPU.
struct DeviceFacts {
  int multiprocessors = 0;
  int shared_bytes_per_block = 0;
  int shared_bytes_per_multiprocessor = 0;
  int max_cluster_blocks = 1;  // 1 where the card, or the code built for it, has no clusters
  bool cooperative_launch = false;
  TensorCores tensor_cores = TensorCores::none;
};

// The card that plans are tuned on, and that the harness assumes when it has none.
inline constexpr DeviceFacts kHopperFacts{132, 227 * 1024, 228 * 1024, 16, true, TensorCores::hopper};

}  // namespace dnnshim
