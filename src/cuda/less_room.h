#pragma once

#include "core/device_facts.h"

namespace dnnshim::cuda {

// A process that is given only part of the GPU may have no room for a whole team of blocks at once. After
// such a launch fails, this makes the facts describe a smaller card to plan for.
constexpr void assume_less_room(DeviceFacts& facts, bool was_cooperative) {
  if (!was_cooperative) {
    facts.max_cluster_blocks = (facts.max_cluster_blocks + 1) / 2;
  } else if (facts.multiprocessors >= 8) {
    facts.multiprocessors /= 2;
  } else {
    facts.cooperative_launch = false;
  }
}

}  // namespace dnnshim::cuda
