#pragma once

#include <cstdint>

#include "core/gpu_sizes.h"
#include "core/integer_math.h"

// A sliding window: a thread keeps a square filter in registers and goes down a *strip* of a few columns.
// Each *step* reads the next rows of the source, adds them to the *live* rows of sums that they reach, and
// finishes the oldest of those. So an element is loaded once for a whole column of taps. A *band* is the
// steps of one thread.
//
// The data gradient is the same with the taps reversed. Under a stride it runs over dy as if that were
// upsampled with gaps, and the products with the gaps are left out at compile time.
namespace dnnshim::convolution::depthwise {

enum class StrideMode : std::uint8_t { unit, downsample, upsample };

struct Range {
  int begin = 0;
  int end = 0;

  constexpr int size() const { return end - begin; }
  constexpr bool holds(int value) const { return value >= begin && value < end; }
  constexpr Range within(int limit) const {
    const int first = std::min(std::max(begin, 0), limit);
    return {first, std::max(first, std::min(end, limit))};
  }
};

// What is known of a sliding window at compile time.
struct Stencil {
  int window = 3;
  StrideMode stride_mode = StrideMode::unit;

  // Rows that a step reads, and rows that it finishes.
  constexpr int reads() const { return stride_mode == StrideMode::downsample ? 2 : 1; }
  constexpr int writes() const { return stride_mode == StrideMode::upsample ? 2 : 1; }

  // A thread's columns of the target. The images of most networks are a multiple of 7 wide, and threads that
  // are an odd number of words apart use different banks.
  constexpr int columns() const { return 7 * writes(); }

  // Whether an upsampling strip starts on a gap. It is fixed at what the usual padding gives.
  constexpr int phase() const { return window / 2 % writes(); }

  // The column of the source that meets a column of the target at a tap, or -1 for a gap.
  constexpr int source_column(int column, int tap) const {
    const int spread = column * reads() + tap - phase();
    return spread % writes() == 0 ? spread / writes() : -1;
  }
  constexpr int source_columns() const {
    return ((columns() - 1) * reads() + window - 1 - phase()) / writes() + 1;
  }

  // Rows of sums that a step adds to, oldest first.
  constexpr int live_rows() const { return (window + reads() - 1) / reads(); }

  // The row of taps between one of those and a row that the step reads. Negative if they do not meet.
  constexpr int tap_row(int live_row, int read) const { return window - reads() * (live_row + 1) + read; }

  // Steps before the first row is finished.
  constexpr int warmup_steps() const { return (window - 1) / (reads() * writes()); }

  // Columns that a step reads, over all its rows.
  constexpr int slots(bool wgrad) const { return reads() * source_columns() + (wgrad ? columns() : 0); }

  // The occupancy in threads that registers allow the NHWC kernels. It is their launch bound.
  constexpr int resident_threads() const {
    if (stride_mode == StrideMode::unit) return window == 3 ? 640 : window == 5 ? 512 : 384;
    return stride_mode == StrideMode::downsample ? (window == 7 ? 384 : 512) : window == 7 ? 256 : 384;
  }

  constexpr int taps() const { return window * window; }
};

// Neighbouring channels that a thread takes where channels are innermost. Larger windows leave no registers
// for a second one, and their arithmetic hides the narrow accesses.
constexpr int channels_per_thread(int window, int element_bytes) {
  return window == 3 && element_bytes == 2 ? 2 : 1;
}

// The stages of a warp's ring buffer, from the bytes that a stage holds for each lane.
constexpr int ring_stages(int bytes) { return bytes <= 64 ? 4 : bytes <= 160 ? 3 : 2; }

// One tensor. An int can index the bytes of a plane.
struct Planes {
  std::int64_t image_stride = 0;
  std::int64_t channel_stride = 0;
  int row_stride = 0;
  int column_stride = 0;
  int rows = 0;
  int columns = 0;
  int first_row = 0;     // of step 0
  int first_column = 0;  // of strip 0
};

// The channels of a block, and which split of their images and pixels it takes.
struct Slab {
  int first = 0;
  int channels = 0;
  int split = 0;
};

// What is known of a sliding window at run time. For the filter gradient the source is x and the target is
// dy.
struct SlideParams {
  Planes source;
  Planes target;
  int images = 0;
  int channels = 0;
  Range steps;
  int band_steps = 0;  // that one thread takes
  FastDivmod strips;
  int image_groups = 0;  // a thread takes every so many images
  FastDivmod slabs;      // of channels, one to a block
  int slab_channels = 0;

  constexpr Slab slab(int block) const {
    const auto [split, index] = slabs.divmod(block);
    return {index * slab_channels, std::min(slab_channels, channels - index * slab_channels), split};
  }
  constexpr Range band(int index, int bands = 1) const {
    const int begin = std::min(steps.end, steps.begin + index * band_steps);
    return {begin, std::min(steps.end, begin + bands * band_steps)};
  }
  constexpr int source_column(const Stencil& stencil, int strip) const {
    return source.first_column + strip * (stencil.columns() * stencil.reads() / stencil.writes());
  }
  constexpr int target_column(const Stencil& stencil, int strip) const {
    return target.first_column + strip * stencil.columns();
  }

  // A thread starts before its band, to fill its live rows. Rows above the image add nothing to them.
  constexpr int first_step(const Stencil& stencil, Range band, bool wgrad) const {
    const int first_inside = wgrad ? -stencil.warmup_steps() : -source.first_row >> (stencil.reads() - 1);
    return band.size() == 0
               ? band.end
               : std::min(band.begin, std::max(band.begin - stencil.warmup_steps(), first_inside));
  }

  // The rows that some steps touch. Forward, a band owns its rows of the target; in the filter gradient, its
  // rows of the source.
  constexpr Range source_rows(const Stencil& stencil, Range some, bool wgrad) const {
    const int begin = some.begin - (wgrad ? 0 : stencil.warmup_steps());
    return Range{source.first_row + begin * stencil.reads(), source.first_row + some.end * stencil.reads()}
        .within(source.rows);
  }
  constexpr Range target_rows(const Stencil& stencil, Range some, bool wgrad) const {
    const int end = some.end + (wgrad ? stencil.warmup_steps() : 0);
    return Range{target.first_row + some.begin * stencil.writes(), target.first_row + end * stencil.writes()}
        .within(target.rows);
  }
};

// One thread's part of the work.
struct ThreadCoords {
  int channel = 0;  // within the slab
  int rank = 0;     // among the block's threads with that channel
  int strip = 0;
  Range steps;  // empty for a spare thread
  int image = 0;
};

// Channels are innermost, and neighbouring threads take neighbouring channels.
struct ChannelsPartition {
  FastDivmod lanes;
  int group_size = 0;
  FastDivmod bands;
  int rings_bytes = 0;
  bool in_vectors = false;

  constexpr ThreadCoords coords(const SlideParams& slide, const Slab& slab, int thread, int width) const {
    const auto [rank, lane] = lanes.divmod(thread);
    const auto [rest, strip] = slide.strips.divmod(slab.split * group_size + rank);
    const auto [image, band] = bands.divmod(rest);
    if (rank >= group_size || image >= slide.image_groups || lane * width >= slab.channels) return {};
    return {lane * width, rank, strip, slide.band(band), image};
  }
};

// Planes are packed. A block copies whole planes, or a chunk of the rows of one, to shared memory.
struct PlanesPartition {
  FastDivmod bands;  // of a chunk
  FastDivmod chunks;
  int group_size = 0;
  int source_capacity = 0;  // in elements, like the next
  int target_capacity = 0;

  constexpr Range chunk_steps(const SlideParams& slide, const Slab& slab) const {
    return slide.band(chunks.divmod(slab.split).remainder * bands.value(), bands.value());
  }
  constexpr ThreadCoords coords(const SlideParams& slide, const Slab& slab, int thread) const {
    const auto [image, chunk] = chunks.divmod(slab.split);
    const auto [rest, strip] = slide.strips.divmod(thread);
    const auto [channel, band] = bands.divmod(rest);
    return {channel, thread - channel * group_size, strip, slide.band(chunk * bands.value() + band), image};
  }
};

}  // namespace dnnshim::convolution::depthwise
