#pragma once

#include "observe/options.h"
#include "support/words.h"

// The files that the program's processes write.
namespace dnnshim::harness {

// Clears away an earlier run's outputs, and gives the processes absolute paths. Throws rather than replace a
// file that dnnshim did not write.
void prepare_outputs(observe::Options& options);

// Joins the files of all processes into one for each output, and says on standard error what they hold.
void merge_and_report(const observe::Options& options, const Words& files);

}  // namespace dnnshim::harness
