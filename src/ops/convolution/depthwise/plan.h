#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/thread_groups.h"
#include "ops/convolution/depthwise/stencil.h"
#include "ops/convolution/method.h"

// Convolutions with one input channel in each group.
namespace dnnshim::convolution::depthwise {

enum class Kernel : std::uint8_t {
  channels,  // a sliding window over NHWC
  planes,    // a sliding window over packed NCHW
  wide,      // large windows without stride or dilation
  runs,      // other windows and dilations, with a stride of 1 on some axis
  direct,    // the rest
};

// Where the taps are, in the order in which a kernel meets them. Strides are negative where that is
// backwards.
struct Taps {
  std::int64_t first = 0;
  std::int64_t filter_stride = 0;
  std::array<std::int64_t, kMaxAxes> strides{};
};

// A block correlates a tile of the source with a window, both in shared memory. For the filter gradient the
// window is a tile of dy, and the sums are the taps.
struct Wide {
  static constexpr int kColumns = 16;  // of sums in a thread, and of the window in one round
  static constexpr int kMostThreads = 256;

  Planes source;
  Planes target;
  FastDivmod filters;
  FastDivmod multiplier;
  FastDivmod tiles_across;
  FastDivmod tiles_down;
  int tiles = 0;     // of one filter, over all images
  int k_splits = 0;  // blocks that divide them
  FastDivmod sum_rows;
  FastDivmod sum_columns;
  FastDivmod strips;
  int group_size = 0;  // threads that share the window's rows
  int window_rows = 0;
  int window_columns = 0;
  FastDivmod window_pitch;
  FastDivmod source_pitch;

  constexpr int window_capacity() const { return window_rows * window_pitch.value(); }
  constexpr int source_capacity() const {
    return (sum_rows.value() + window_rows - 1) * source_pitch.value();
  }
  constexpr int sums_pitch() const { return strips.value() * kColumns + 1; }
  constexpr int sums_capacity() const { return group_size * sum_rows.value() * sums_pitch(); }
};

// At tap t, position p of the target reads the source at (p * stride + t * step + origin) / spread.
struct DirectAxis {
  FastDivmod target;
  FastDivmod window;
  int source = 1;
  int stride = 1;
  int step = 1;
  int origin = 0;
  FastDivmod spread;
  std::int64_t source_stride = 0;
  std::int64_t target_stride = 0;
};

struct Direct {
  static constexpr int kThreads = 256;
  static constexpr int kImages = 4;  // of a forward thread: they share its taps and its bounds checks
  static constexpr int kTaps = 9;    // of a thread of the filter gradient

  std::array<DirectAxis, kMaxAxes> axes;         // an unused one comes first
  std::array<std::int64_t, 2> source_strides{};  // of images and channels
  std::array<std::int64_t, 2> target_strides{};
  int images = 0;
  FastDivmod channels;  // of the target
  FastDivmod fan_out;   // channels of the target that read one of the source
  int fan_in = 1;       // channels of the source in one sum
  bool channels_inside = false;
  int items = 0;  // forward, threads; in the filter gradient, the terms of one tap's sum

  // The filter gradient's.
  ThreadGroups thread_groups;
  FastDivmod slabs;
  FastDivmod tap_runs;
  int taps = 0;
  int k_splits = 0;
};

// A thread has a run of positions along one axis, and takes the taps a *segment* at a time: a round of them
// along that axis, under one tap of the others.
struct Runs {
  static constexpr int kThreads = 256;
  static constexpr int kLength = 8;
  static constexpr int kSegments = 3;  // of a thread of the filter gradient
  static constexpr int kAlong = 2;     // the place in `axes` of the runs' axis
  static constexpr int kVector = 4;    // of channels, or of a sequence's positions
  static constexpr std::array kWidths{1, kVector};
  static constexpr std::array kRounds{3, 4, 8, 16};

  static constexpr bool is_compiled(int width, int round) { return width == 1 ? round != 4 : round <= 4; }

  std::array<DirectAxis, kMaxAxes> axes;         // the others come first, the last of them first
  std::array<int, kMaxAxes> tap_axes{};          // their places in Taps
  std::array<int, kMaxAxes> tap_steps{};         // their strides in a packed filter
  std::array<std::int64_t, 2> source_strides{};  // of images and channels
  std::array<std::int64_t, 2> target_strides{};
  FastDivmod dilation;
  FastDivmod count;         // of runs along their axis
  bool are_inside = false;  // neighbouring threads take runs of one line
  int items = 0;            // the runs of a channel
  int channels = 0;
  int taps = 0;
  int round = 0;
  FastDivmod rounds;
  int segments = 0;

  // Whether a thread moves four neighbouring positions at once. Otherwise each lane of an access would use
  // one element of a sector.
  bool source_in_vectors = false;
  bool target_in_vectors = false;
  int lead = 0;  // missing taps before the first, so that a round starts at a whole vector of the source

  // A group of threads shares its channels. Blocks take a slab of those.
  ThreadGroups thread_groups;
  FastDivmod slabs;
  FastDivmod segment_batches;
  int k_splits = 0;
};

struct Plan {
  Kernel kernel = Kernel::direct;
  int blocks = 0;
  int threads = 0;
  int shared_bytes = 0;
  int k_splits = 0;  // the filter gradient leaves k_splits x filters x taps sums in the workspace
  // Enough for any smaller batch too, since programs size one workspace by their largest.
  int reserved_splits = 0;
  Taps taps;

  Stencil stencil;
  int width = 1;  // elements in an access to global memory, which must be aligned for it
  SlideParams slide;
  ChannelsPartition channels;
  PlanesPartition planes;
  Wide wide;
  Runs runs;
  Direct direct;
};

// Nothing if the problem is not depthwise. Sliding windows and runs need aligned pointers, and a prior laid
// out as the output.
std::optional<Plan> make_plan(const Problem& problem, const DeviceFacts& facts, bool may_slide = true);

std::size_t workspace_bytes(const Problem& problem, const Plan& plan);

Demand demand(const Problem& problem, const DeviceFacts& facts);

std::string_view name_of(Kernel kernel);

}  // namespace dnnshim::convolution::depthwise
