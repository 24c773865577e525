#pragma once

#include <cstdint>

#include "core/gpu_sizes.h"

// How TMA writes a tile to shared memory, and how WGMMA is told to read it. A tile is cut into panels, whose
// rows are 128 bytes long and swizzled. Each panel starts at a multiple of 1,024 bytes.
namespace dnnshim::matrix {

inline constexpr int kWarpgroupWarps = 4;
inline constexpr int kWarpgroupThreads = kWarpgroupWarps * kWarpThreads;

// The threads of a block that has a producer warpgroup too.
constexpr int threads_with(int consumers) { return (1 + consumers) * kWarpgroupThreads; }

// One WGMMA has this many rows, and takes a slice of this many bytes along K.
inline constexpr int kWarpgroupRows = 64;
inline constexpr int kSliceBytes = 32;

inline constexpr int kPanelRowBytes = 128;
inline constexpr int kPanelAlignment = 8 * kPanelRowBytes;
inline constexpr int kPanelSlices = kPanelRowBytes / kSliceBytes;

// What a Hopper block may have.
inline constexpr int kHopperSharedBytes = 227 * 1024;

// The most stages that a pipeline has.
inline constexpr int kMostStages = 16;

// The start of shared memory is kept for the barriers of up to four pipelines.
inline constexpr int kBarrierBytes = kPanelAlignment;

// Where a byte goes in rows of 32, 64 or 128 bytes. Eight neighbouring rows then share no bank.
constexpr unsigned swizzled(unsigned address, unsigned row_bytes = kPanelRowBytes) {
  return address ^ (address >> 3 & (row_bytes - kVectorBytes));
}

// WGMMA's matrix descriptor, in halves, so that moving it takes one addition.
struct Descriptor {
  std::uint32_t low;
  std::uint32_t high;

  constexpr std::uint64_t bits() const { return std::uint64_t{high} << 32 | low; }
};

// A slice of a SharedOperand<true>, as WGMMA's A.
struct TransposedLeft {
  Descriptor descriptor;
};

// An operand of WGMMA. K runs along the rows of its panels, or if it is transposed, down them. Only 16-bit
// elements can be transposed. A single panel that is not may have shorter rows.
template <bool kIsTransposed>
class SharedOperand {
 public:
  constexpr SharedOperand(unsigned address, int panel_rows, unsigned row_bytes = kPanelRowBytes)
      : panel_bytes_(panel_rows * kPanelRowBytes),
        first_{(address & kOffsetBits) >> 4 | (kIsTransposed ? panel_bytes_ >> 4 : 1) << 16,
               (3 - row_bytes / 64) << 30 | 8 * row_bytes >> 4} {}

  constexpr Descriptor slice(int index) const {
    const unsigned bytes = kIsTransposed
                               ? index * (kSliceBytes / 2) * kPanelRowBytes
                               : index / kPanelSlices * panel_bytes_ + index % kPanelSlices * kSliceBytes;
    return {first_.low + (bytes >> 4), first_.high};
  }

 private:
  // In a cluster, the higher bits of an address are the block's rank.
  static constexpr unsigned kOffsetBits = (1 << 18) - 1;

  unsigned panel_bytes_;
  Descriptor first_;
};

}  // namespace dnnshim::matrix
