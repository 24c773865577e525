#pragma once

#include "ops/batch_norm/plan/plan.h"

// What the kernels are compiled for. Plans and kernels both read this.
namespace dnnshim::batch_norm {

// The kernel's launch bound, and so also how many of its threads a multiprocessor is sure to hold.
constexpr int most_threads(Walk walk, bool plain) { return walk == Walk::planes && plain ? 1024 : 512; }

// Values in a Coefficients.
inline constexpr int kCoefficients = 5;

// The driver's share of each block, and what a kernel declares statically.
inline constexpr int kReservedSharedBytes = 1024 + 128;

}  // namespace dnnshim::batch_norm
