#pragma once

#include <stdexcept>

#include "core/device_facts.h"
#include "core/status.h"
#include "emulator/threads.h"

namespace dnnshim::emulator {

// Stands in for cuda::Launcher.
struct Launcher {
  template <auto kKernel, class Params>
  void run(std::int64_t blocks, int threads, int shared_bytes, const Params& params,
           bool /*is_dependent*/ = false, int cluster_blocks = 1) {
    static_assert(sizeof(Params) <= 4096);
    if (shared_bytes > facts.shared_bytes_per_block || cluster_blocks > facts.max_cluster_blocks ||
        blocks % cluster_blocks != 0)
      throw std::logic_error("this card does not take the launch");
    run_grid({static_cast<int>(blocks), threads, shared_bytes, is_reversed, cluster_blocks},
             [&] { kKernel(params); });
  }

  static Status status() { return {}; }

  const DeviceFacts& facts;
  bool is_reversed;
};

}  // namespace dnnshim::emulator
