#pragma once

#include <variant>

#include "ops/convolution/halo/fprop.h"
#include "ops/convolution/halo/wgrad.h"
#include "ops/convolution/method.h"

// Dense convolution on Hopper from patches: a block loads a box of the image once, with the *halo* that its
// taps reach, and gives each tap's view of it to WGMMA through registers. Images are read in any layout.
namespace dnnshim::convolution::halo {

using Plan = std::variant<FpropPlan, WgradPlan>;

// The problem as it runs: with its windows folded, and without unread pixels.
Problem form_of(const Problem& problem);

std::size_t workspace_of(const Plan& plan);

// For the problem's form. Searching takes up to a millisecond, so plans are remembered.
std::optional<Plan> make_plan(const Problem& problem, const DeviceFacts& facts);

// Nothing unless it is expected to be quicker than the dense method, or not to be.
Demand demand_if(bool is_quicker, const Problem& problem, const DeviceFacts& facts);

Demand demand(const Problem& problem, const DeviceFacts& facts);

}  // namespace dnnshim::convolution::halo
