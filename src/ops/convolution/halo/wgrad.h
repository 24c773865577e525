#pragma once

#include "ops/convolution/halo/tiles.h"
#include "ops/convolution/halo/wgrad_inputs.h"

// The filter gradient. A tile's columns are filters, and its rows are *units*: sixteen channels under one
// tap. K runs over boxes of positions, which are split among blocks.
namespace dnnshim::convolution::halo {

inline constexpr std::array kWgradTiles{Tile{2, 128}, Tile{3, 96}, Tile{3, 128}, Tile{3, 64},
                                        Tile{5, 32},  Tile{5, 64}, Tile{7, 16},  Tile{7, 32}};

// Its sums leave the producers no registers to copy with.
constexpr bool needs_tma(const Tile& tile) { return tile.blocks * tile.columns > 320; }

// A thread that copies has this many loads in flight.
inline constexpr int kWgradCopyBatch = 32;

// A box is padded to a multiple of this: a panel of TF32, or two slices of 16-bit elements.
inline constexpr int kDepthStep = 32;

// What the gathered inputs may take of the workspace.
inline constexpr std::int64_t kMostGatheredBytes = std::int64_t{224} << 20;

struct WgradPlan {
  WgradInputs inputs;
  Tile tile{};
  Box box{};
  int depth = 0;  // its volume, padded
  Patch x{};      // both are planar in TF32
  Patch dy{};
  Point strides{1, 1, 1, 1};
  Point dilations{1, 1, 1, 1};
  Point pads{};
  Point window{1, 1, 1, 1};

  // A tile has a box of taps, and this many units for each.
  Box taps{};
  FastDivmod tap_units{};

  // Blocks are numbered by these, the first fastest, and then by split.
  FastDivmod tap_box_count{};
  FastDivmod channel_tiles{};
  FastDivmod column_tiles{};
  FastDivmod groups{};
  Box tap_boxes{};
  Box boxes{};
  int splits = 1;
  int blocks = 0;
  bool adds_to_partials = false;  // in each launch but the first

  // A stage has dy, the chunks of x, and the offset in a chunk of each position.
  int dy_bytes = 0;
  int chunks = 1;
  int chunk_bytes = 0;
  int stage_bytes = 0;
  int stages = 0;
  double time = 0;  // as estimated

  std::int64_t partials_bytes = 0;  // enough for any batch; the gathered inputs follow

  constexpr std::size_t workspace() const { return partials_bytes + inputs.workspace(); }

  constexpr bool uses_only_tma() const { return x.uses_tma && dy.uses_tma; }

  // In a planar patch of x, from a channel to the next.
  constexpr int channel_bytes() const { return x.box.side(0) * static_cast<int>(sizeof(float)); }

  // Zeros follow the stages, as many as a lane's loads of one position span.
  constexpr int zeros_at() const { return kBarrierBytes + stages * stage_bytes; }
  constexpr int zeros_bytes() const {
    return matrix::kPanelRowBytes + (x.is_planar ? kBlockRows / 2 * channel_bytes() : 0);
  }
  constexpr int shared_bytes() const { return zeros_at() + zeros_bytes(); }
};

// The one that is estimated to be quickest. Tests give less room, so that small problems take several
// launches.
std::optional<WgradPlan> plan_wgrad(const Problem& problem, const DeviceFacts& facts,
                                    const Choices& only = {}, std::int64_t room = kMostGatheredBytes);

// Each split's sums are a packed filter in f32, with the channels last.
Strides partial_strides(const Problem& problem);

// Calls gather(job) and multiply(plan, operands) for the images of each launch. Both return a Status.
template <class Gather, class Multiply>
Status for_each_launch(const Problem& problem, const WgradPlan& plan, const Operands& operands,
                       void* workspace, Gather gather, Multiply multiply) {
  void* const gathered = static_cast<std::byte*>(workspace) + plan.partials_bytes;
  for (std::int64_t next = 0; next < problem.batch; next += plan.inputs.images()) {
    const auto first_image = static_cast<int>(next);
    Operands of_launch = operands;
    for (const int tensor : {kImage, kResult}) {
      if (plan.inputs.gathers(tensor))
        DNNSHIM_TRY(gather(plan.inputs.gather(tensor, operands, gathered, first_image)));
      of_launch.tensors[tensor] = plan.inputs.data(tensor, operands, gathered, first_image);
    }
    WgradPlan own = plan;
    own.x.image.sizes[3] = own.dy.image.sizes[3] =
        static_cast<int>(std::min<std::int64_t>(plan.inputs.images(), problem.batch - next));
    own.adds_to_partials = next > 0;
    DNNSHIM_TRY(multiply(own, of_launch));
  }
  return {};
}

}  // namespace dnnshim::convolution::halo
