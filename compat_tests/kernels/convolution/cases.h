#pragma once

#include <string>
#include <vector>

#include "ops/convolution/operands.h"

namespace dnnshim::test {

// Small layers of each kind that a method serves, in every direction, type and layout.
std::vector<convolution::Problem> convolution_cases();

// Packs all three tensors. `gap` elements lie between the images of the two that are not the filter.
void lay_out(convolution::Problem& problem, bool channels_last, int gap = 0);

std::int64_t span_of(const convolution::Problem& problem, int tensor);
std::string to_text(const convolution::Problem& problem);

// Whole numbers from -2 to 2, whose sums of products are exact in any order and precision.
inline int small_number(std::int64_t index, int seed) {
  return static_cast<int>(((index + 1) * 2654435761U + seed * 40503U) % 1000003 % 5) - 2;
}

}  // namespace dnnshim::test
