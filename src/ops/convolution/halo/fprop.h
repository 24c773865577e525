#pragma once

#include "ops/convolution/halo/tiles.h"
#include "ops/convolution/implicit_gemm/gather.h"
#include "ops/convolution/operands.h"

// The forward pass, and each phase of a data gradient (see dense/geometry.h). A tile's rows are a box of
// positions, and its columns are channels of the output.
namespace dnnshim::convolution::halo {

inline constexpr std::array kFpropTiles{Tile{1, 64}, Tile{1, 128}, Tile{1, 160}, Tile{1, 256},
                                        Tile{2, 64}, Tile{2, 96},  Tile{2, 128}, Tile{2, 160},
                                        Tile{4, 16}, Tile{4, 32},  Tile{4, 64}};

// One warp of the producers loads the filter, and the others patches.
inline constexpr int kFpropCopyWarps = matrix::kWarpgroupWarps - 1;

// Split-K is for problems with few tiles, so it is compiled for the small ones.
constexpr bool can_split(const Tile& tile) { return tile.blocks == 1 && tile.columns <= 160; }

// A row's bytes in a shared-memory panel of an NHWC output. 0 if the tile is too narrow to have one.
constexpr int output_row_bytes(const Tile& tile, int element_bytes) {
  return tile.columns < 32 ? 0 : tile.columns * element_bytes % matrix::kPanelRowBytes == 0 ? 128 : 64;
}

inline constexpr int kMostPhases = 16;  // along an axis

// The taps of one phase along one axis. Its tap t reads the input at position * stride + t * dilation - pad.
struct PhaseAxis {
  int window = 1;  // 0 if no tap meets the phase
  int pad = 0;
  int positions = 1;
  int first_tap = 0;  // its share of the tap's number in the filter
};

struct FpropAxes {
  Box phases;
  std::array<std::array<PhaseAxis, kMostPhases>, 3> of_phase{};
  Point strides{1, 1, 1, 1};
  Point dilations{1, 1, 1, 1};
  Point tap_steps{};
  Point output_strides{1, 1, 1, 1};  // in pixels, between the positions of a phase
  double mean_taps = 1;              // of a phase
};

enum class FilterForm : std::uint8_t {
  in_place,
  transposed,  // in place too, with the output's channels contiguous
  gathered
};

// The direction in which the output has whole vectors.
enum class Vectors : std::uint8_t { none, channels, pixels };

struct FpropPlan {
  Tile tile{};
  FpropAxes axes;
  Box box;
  Patch patch;
  Patch output;  // without TMA, warps store from their registers
  FilterForm filter_form = FilterForm::gathered;
  Vectors vectors = Vectors::none;
  int k_splits = 1;  // the blocks of a cluster, which take a tile's chunks of channels in turn

  // Tiles are numbered by these, the first fastest, and then by group.
  FastDivmod column_tiles;
  FastDivmod phase_count;
  FastDivmod box_count;
  Box boxes;
  int tiles = 0;
  FastDivmod clusters;  // which have one tile each, if they are more than single blocks

  int patch_bytes = 0;  // of a stage
  int filter_bytes = 0;
  int patch_stages = 0;
  int filter_stages = 0;
  int output_bytes = 0;  // for what TMA stores, or for the splits' sums
  std::size_t workspace = 0;
  double time = 0;  // as estimated

  // The loaded columns of the filter's tile, unless it is transposed. TMA is slow to fill rows that no filter
  // has, and the sums of those columns are dropped, whatever they hold.
  constexpr int loaded_columns() const { return std::min(tile.columns, output.image.channels); }

  constexpr int output_at() const {
    return kBarrierBytes + patch_stages * patch_bytes + filter_stages * filter_bytes;
  }
  constexpr int shared_bytes() const { return output_at() + output_bytes; }
};

// The one that is estimated to be quickest.
std::optional<FpropPlan> plan_fprop(const Problem& problem, const DeviceFacts& facts,
                                    const Choices& only = {});

// As TMA loads it: by channel of the input and of the output (the other way round if transposed), tap and
// group. The data is the filter, or the workspace.
matrix::TensorBox filter_box(const Problem& problem, const FpropPlan& plan, const void* data);

Gather filter_gather(const Problem& problem, const void* filter, void* workspace);

}  // namespace dnnshim::convolution::halo
