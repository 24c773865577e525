#pragma once

#include <functional>

#include "elementwise/job.h"

namespace dnnshim::elementwise {

double load_on_cpu(const Operand& tensor, std::int64_t offset);

// Stores result + beta * what was there.
void blend_on_cpu(const Job& job, std::int64_t offset, double result);

// Visits the elements in NCHW order. The formula takes the two inputs.
void run_on_cpu(const Job& job, const std::function<double(double, double)>& formula);

}  // namespace dnnshim::elementwise
