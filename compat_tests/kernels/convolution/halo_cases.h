#pragma once

#include <vector>

#include "ops/convolution/halo/plan.h"

namespace dnnshim::test {

struct HaloCase {
  convolution::Problem problem;
  convolution::halo::Plan plan;
  bool is_fused;
};

// Seeded problems, which take the tiles in turn. They are planned for a few multiprocessors, so that a block
// has several tiles or boxes. None has more products than `most_products`.
std::vector<HaloCase> halo_cases(int count, double most_products);

}  // namespace dnnshim::test
