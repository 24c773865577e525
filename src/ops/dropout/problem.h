#pragma once

#include "elementwise/job.h"
#include "ops/dropout/mask.h"

namespace dnnshim::dropout {

// output = input * scale where the mask keeps it.
struct Problem {
  elementwise::Job job;
  double scale = 1;
  Odds odds;
  Generator* generator = nullptr;  // null to apply the mask that the reserve space holds, and not draw one
  std::uint8_t* reserve = nullptr;
};

}  // namespace dnnshim::dropout
