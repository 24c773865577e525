#pragma once

#include "matrix/shared_tiles.h"
#include "ops/attention/plan.h"

// The tiles of the WGMMA kernels, and their places in shared memory.
namespace dnnshim::attention::hopper {

inline constexpr int kPanelColumns = matrix::kPanelRowBytes / kElementBytes;

// A block keeps a tile of one or two tensors, and streams two others past them. The first kept and the first
// streamed give the scores. Backward, the second two give dP; forward, the second streamed is V.
struct Config {
  Kernel kernel = Kernel::forward;
  int width = 64;
  bool is_general = false;  // has the code for a bias, slopes, finite fills and dropout
  int consumers = 2;        // warpgroups
  int blocks = 1;           // on a multiprocessor
  bool sums_dq = false;     // see Step

  constexpr bool operator==(const Config&) const = default;

  constexpr bool is_by_key() const { return kernel > Kernel::query_gradient; }
  constexpr int rows() const { return consumers * matrix::kWarpgroupRows; }

  // As many as registers and shared memory allow. By key they divide the rows that have RowTerms.
  constexpr int columns() const {
    if (blocks > 1) return 64;
    if (kernel == Kernel::forward)
      return width == 64 ? 128 : width == 128 ? (is_general ? 96 : 128) : (is_general ? 48 : 80);
    if (width < kWidestHead) return width == 128 && (is_general || is_by_key()) ? 64 : 128;
    if (is_general || kernel == Kernel::key_gradient) return 32;
    return kernel == Kernel::query_gradient ? 48 : 64;
  }

  constexpr int kept_count() const {
    return kernel == Kernel::forward || kernel == Kernel::value_gradient ? 1 : 2;
  }
  constexpr Port kept_port(int which) const {
    return is_by_key() ? (which == 0 ? kK : kV) : (which == 0 ? kQ : kDo);
  }
  constexpr Port streamed_port(int which) const {
    return is_by_key() ? (which == 0 ? kQ : kDo) : (which == 0 ? kK : kV);
  }

  // The bias is queries x keys, in rows that are padded and not swizzled.
  constexpr int bias_rows() const { return is_by_key() ? columns() : rows(); }
  constexpr int bias_pitch() const { return pitch_of(is_by_key() ? rows() : columns()); }

  constexpr int kept_bytes() const { return rows() * width * kElementBytes; }
  constexpr int streamed_bytes() const { return columns() * width * kElementBytes; }
  constexpr int bias_bytes() const { return is_general ? bias_rows() * bias_pitch() * kElementBytes : 0; }
  constexpr int terms_bytes() const {
    return is_by_key() ? columns() * static_cast<int>(sizeof(RowTerms)) : 0;
  }

  // dS goes through shared memory to become dQ, keys x queries.
  constexpr int ds_bytes() const { return sums_dq ? rows() * columns() * kElementBytes : 0; }
  constexpr int ds_stages() const { return width == 64 || is_general ? 1 : 2; }

  // A warp's shared memory for its part of dQ, or for half of that.
  constexpr int dq_bytes() const { return !sums_dq ? 0 : width == 64 && is_general ? 2048 : 4096; }
  constexpr int warps() const { return consumers * matrix::kWarpgroupWarps; }

  // A second stage of kept tiles hides the start of the next, which counts most in short sequences.
  constexpr int kept_stages() const { return !sums_dq && bytes_with(2, 2) <= room() ? 2 : 1; }
  constexpr int stages() const {
    int count = 4;
    while (bytes_with(kept_stages(), count) > room()) --count;
    return count;
  }
  constexpr int shared_bytes() const { return bytes_with(kept_stages(), stages()); }

 private:
  // CUDA keeps 1 KiB for each block.
  constexpr int room() const { return (matrix::kHopperSharedBytes + 1024) / blocks - 1024; }
  constexpr int bytes_with(int kept_stages, int stages) const {
    return matrix::kBarrierBytes + warps() * dq_bytes() + ds_stages() * ds_bytes() +
           kept_stages * kept_count() * kept_bytes() +
           stages * (2 * streamed_bytes() + bias_bytes() + terms_bytes());
  }
};

// All that are compiled.
inline constexpr auto kConfigs = [] {
  std::array<Config, 27> all{Config{Kernel::forward, 64, false, 3}, Config{Kernel::forward, 64, false, 2, 2},
                             Config{Kernel::forward, 64, true, 2, 2}};
  auto next = all.begin() + 3;
  for (const bool is_general : {false, true}) {
    for (int width = 64; width <= kWidestHead; width *= 2) {
      *next++ = {Kernel::forward, width, is_general};
      *next++ = {Kernel::query_gradient, width, is_general};
      *next++ = {width < kWidestHead ? Kernel::key_value_gradients : Kernel::key_gradient, width, is_general};
      if (width < kWidestHead) *next++ = {Kernel::key_value_gradients, width, is_general, 2, 1, true};
    }
    *next++ = {Kernel::value_gradient, kWidestHead, is_general};
  }
  return all;
}();

}  // namespace dnnshim::attention::hopper
