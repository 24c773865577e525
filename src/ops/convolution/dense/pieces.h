#pragma once

#include "ops/convolution/dense/plan.h"

// Cutting a problem so that what is gathered fits the workspace, and what is read in place fits an int.
namespace dnnshim::convolution::dense {

// Sets the piece of a plan whose lines and gathers are chosen. False if not even one row of an image fits.
bool cut_into_pieces(const Problem& problem, std::int64_t budget_bytes, Plan& plan);

// What the image and the result would take if they were not cut.
double whole_gathered_bytes(const Problem& problem, const Plan& plan);

// What a piece of the image or the result takes of the workspace.
std::int64_t gathered_bytes(const Problem& problem, const Plan& plan, int tensor);

}  // namespace dnnshim::convolution::dense
