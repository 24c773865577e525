#pragma once

#include "ops/softmax/plan/geometry.h"

// The numbers that make_plan chooses by. They come from tools/tune on an H200; see docs/performance.md.
namespace dnnshim::softmax {

// Forward does more arithmetic for a byte than backward, and 16-bit types more than wider ones. The more
// there is, the more a thread must take on to pay for its reductions.
struct Tuning {
  int longest_packed_row;  // a ragged row that is longer goes straight to registers
  int packed_threads;
  int packed_elements;        // for each thread
  int warp_items;             // vectors for each thread where a row takes part of a warp
  int block_items;            // and where it takes a block
  int most_register_vectors;  // in a row; a longer one is staged
  int longest_scalar_column;  // a longer column that cannot be read in vectors is staged
  int longest_packed_column;  // a shorter one is packed
  int column_items;           // half vectors for each thread of the staged column kernels
};

// clang-format off
//                                       packed rows    register rows    columns
inline constexpr Tuning kForward16Bit   {95,  64, 56,   3, 4, 2048,      32, 5, 16};
inline constexpr Tuning kForwardWide    {25,  64, 32,   3, 4, 2048,      31, 3, 16};
inline constexpr Tuning kBackward16Bit  {47, 128, 28,   2, 2, 1024,      16, 6,  8};
inline constexpr Tuning kBackwardWide   { 7, 128, 12,   2, 2, 1024,      32, 0,  8};
// clang-format on

constexpr const Tuning& tuning_for(int inputs, int element_bytes) {
  if (inputs == 1) return element_bytes <= 2 ? kForward16Bit : kForwardWide;
  return element_bytes <= 2 ? kBackward16Bit : kBackwardWide;
}

// A staged block does best with about this much input: enough blocks then share a multiprocessor for some
// to be loading while others compute.
inline constexpr int kStagedBlockBytes = 36 * 1024;
inline constexpr int kStagedThreads = 256;

// A row is spread over a larger cluster to fill the GPU only while each block keeps this much of it.
inline constexpr int kLeastClusterBlockBytes = 8 * 1024;

// Below this much input for each multiprocessor, a call takes as long as its slowest thread.
inline constexpr int kLatencyBoundBytes = 16 * 1024;

}  // namespace dnnshim::softmax
