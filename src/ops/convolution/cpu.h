#pragma once

#include "ops/convolution/operands.h"

// Sums are in double whatever the compute type, and in a fixed order.
namespace dnnshim::convolution {

void run_on_cpu(const Problem& problem, const Operands& operands);
void run_on_cpu(const BiasGradient& gradient, const void* dy, void* db);

// A packed matrix with a row for each channel and tap, and a column for each image and result position.
void write_columns_on_cpu(const Problem& problem, const void* image, void* columns);

}  // namespace dnnshim::convolution
