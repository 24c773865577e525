#pragma once

#include "core/handle.h"
#include "core/status.h"
#include "ops/convolution/methods.h"
#include "ops/convolution/workspace.h"

// What the legacy algorithm ids mean. Id 0 is the best method that needs no workspace, and every other id is
// the best of all.
namespace dnnshim::convolution {

inline constexpr int kFrugalAlgorithm = 0;

// On the CPU backend there is one choice, and it needs no workspace.
Choice choice_of(const Handle& handle, const Problem& problem, int algorithm);

// Notes the size that a query gave for ids other than 0. Programs go on to use it with a smaller batch or
// another math type, whose best method may want more.
void remember_workspace(const Problem& problem, std::size_t bytes);

// Refuses too small a workspace, unless it is as large as the last one that was asked for this layer. The
// call then takes the best method that fits.
Status choose_within(const Handle& handle, const Problem& problem, int algorithm, const Workspace& workspace,
                     Choice& choice);

}  // namespace dnnshim::convolution
