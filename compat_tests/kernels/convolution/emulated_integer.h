#pragma once

#include "ops/convolution/operands.h"

namespace dnnshim::test {

void run_emulated_int8(const convolution::Problem& problem, const convolution::Operands& operands,
                       bool is_reversed);

}  // namespace dnnshim::test
