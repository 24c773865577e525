#pragma once

#include <span>

#include "matrix/tensor_box.h"
#include "ops/attention/hopper/config.h"
#include "ops/attention/hopper/tile_order.h"

// A step of a plan may run on a WGMMA kernel in place of its own. That is settled at each call, since it
// depends on addresses and scalars.
namespace dnnshim::attention::hopper {

struct Launch {
  Config config;
  TileOrder order;
  int blocks = 0;
  int row_tiles = 1;
  int group = 1;  // the heads whose gradients of K and V a tile sums
  FastDivmod heads;
};

// Nothing if the step must run on its own kernel.
std::optional<Launch> plan_launch(const Arguments& arguments, const DeviceFacts& facts);

// Whether any step could, given aligned addresses.
bool takes_part_in(const Problem& problem, const Plan& plan, const DeviceFacts& facts);

// Lets the kernel of dK and dV sum dQ too. False if it cannot.
bool add_unordered_steps(const Problem& problem, Plan& plan, const DeviceFacts& facts);

// The unordered ones, if the plan has them and this call suits WGMMA.
std::span<const Step> steps_to_run(const Problem& problem, const Plan& plan, const DeviceFacts& facts);

// The inputs that TMA loads are the ports up to this.
inline constexpr int kLoadedPorts = kDo + 1;

// By column, row, head and batch entry. A side that broadcasts has a size of 1. Nothing if it is not loaded.
std::optional<matrix::TensorBox> box_of(const Problem& problem, const Config& config, Port port);

}  // namespace dnnshim::attention::hopper
