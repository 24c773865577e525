#pragma once

#include "ops/softmax/plan/geometry.h"

// The numbers that make_plan chooses by. They come from an H200; see docs/internals/measuring.md.
namespace dnnshim::softmax {

// Forward does more arithmetic for a byte than backward, and 16-bit types more than wider ones. The more
// there is, the more a thread must take on to pay for its reductions.
struct Tuning {
  int longest_packed_row;  // a ragged row that is longer goes straight to registers
  int packed_threads;
  int packed_elements;  // for each thread, over all its rows

  int register_items;  // vectors for each thread of a row in registers

  int staged_block_kib;  // with more input to a block, too few share a multiprocessor to overlap their phases
  int full_block_kib;    // with less, the block has half as many threads

  int column_items;  // half vectors for each thread of the staged column kernels
};

// clang-format off
//                                       packed rows    registers  staged rows  columns
inline constexpr Tuning kForward16Bit   {95,  64, 48,   4,         56, 30,      16};
inline constexpr Tuning kForward32Bit   {25,  64, 24,   4,         44, 28,      16};
inline constexpr Tuning kForward64Bit   {25,  64, 16,   4,         56, 30,      16};
inline constexpr Tuning kBackward16Bit  {47, 128, 16,   2,         44, 24,       8};
inline constexpr Tuning kBackwardWide   { 7, 128, 12,   2,         44, 24,       8};
// clang-format on

constexpr const Tuning& tuning_for(int inputs, int element_bytes) {
  if (inputs == 2) return element_bytes == 2 ? kBackward16Bit : kBackwardWide;
  if (element_bytes == 8) return kForward64Bit;
  return element_bytes == 4 ? kForward32Bit : kForward16Bit;
}

// In a row that is held in registers when there are many rows.
inline constexpr int kMostRegisterVectors = 1024;

inline constexpr int kBlockThreads = 128;
inline constexpr int kStagedThreads = 256;

// The limit for an unaligned column whose slab is at most a cache line wide.
inline constexpr int kLongestNarrowPackedColumn = 32;

// A folded block pays more for its reductions than one on rows, so it takes more input. Forward, which
// reduces twice, takes double again where that saves it a larger cluster.
inline constexpr int kFoldedBlockBytes = 56 * 1024;

// A row is spread over a larger cluster to fill the GPU only while each block keeps this much of it.
inline constexpr int kLeastClusterBlockBytes = 8 * 1024;

// Limits shared memory, so that the blocks of split_rows' second launch fit beside those of its first.
inline constexpr int kSplitBlockBytes = 56 * 1024;

// Below this much input for each multiprocessor, a call takes as long as its slowest thread.
inline constexpr int kLatencyBoundBytes = 16 * 1024;

}  // namespace dnnshim::softmax
