#pragma once

#include "core/gpu_sizes.h"
#include "core/integer_math.h"
#include "ops/convolution/method.h"

// The forward pass on int8, as an implicit GEMM on integer tensor cores. Rows are positions, columns a
// group's filters, and the depth runs over taps and then channels.
namespace dnnshim::convolution::integer {

inline constexpr int kThreads = 256;
inline constexpr int kTileRows = 128;
inline constexpr int kTileDepth = 64;
inline constexpr std::array kTileColumns{64, 128};
inline constexpr std::array kLoadWidths{1, 4, kVectorBytes};

// The most products whose sum cannot leave an int32.
inline constexpr std::int64_t kMostTerms = INT32_MAX / (128 * 128);

struct Plan {
  int tile_columns = 0;
  int load_bytes = 1;  // so many channels adjoin in both x and w
  int depth = 0;
  std::int64_t rows = 0;
  std::int64_t column_tiles = 0;  // of a group
  std::int64_t tiles = 0;
  FastDivmod channels;  // of a group
  std::array<FastDivmod, kMaxAxes> windows{};

  // Two stages, with rows that are padded against bank conflicts.
  static constexpr int kPitch = kTileDepth + kVectorBytes;
  constexpr int shared_bytes() const { return 2 * (kTileRows + tile_columns) * kPitch; }
};

Plan make_plan(const Problem& problem, const void* image, const void* filter);

Demand demand(const Problem& problem, const DeviceFacts& facts);

}  // namespace dnnshim::convolution::integer
