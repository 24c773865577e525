#pragma once

#include "ops/convolution/depthwise/plan_parts.h"

// What the planners of the two walks share.
namespace dnnshim::convolution::depthwise {

inline constexpr int kMostThreads = 256;
inline constexpr int kSumBytes = sizeof(float);

struct WalkRequest {
  int element_bytes;
  bool gradient;
  const DeviceFacts& facts;

  constexpr int most_shared_bytes(int kilobytes) const {
    return std::min(kilobytes * 1024, facts.shared_bytes_per_block);
  }
};

// With a vector to spare, since a copy starts as far into one as the original does.
constexpr std::int64_t room_for(std::int64_t elements, int element_bytes) {
  return round_up(elements, 16 / element_bytes) + 16 / element_bytes;
}

// In runs of `width` that start at multiples of it.
bool has_channels_inside(const Walk& walk, int width);

void set_slabs(Walk& walk, int channels);
int choose_image_groups(const Walk& walk, std::int64_t threads_per_image, const WalkRequest& request);

// From the most parts that an image can have, and the fewest threads in a part, whatever the length of a
// band.
void reserve_parts(Plan& plan, std::int64_t image_parts, std::int64_t part_threads,
                   const WalkRequest& request);

// These three say whether the plan can be launched.
bool set_blocks(Plan& plan, std::int64_t parts, const WalkRequest& request);
bool deal_channels(Plan& plan, const WalkRequest& request);
bool deal_planes(Plan& plan, const WalkRequest& request);

}  // namespace dnnshim::convolution::depthwise
