#pragma once

#include "graph/descriptors/object.h"

// A model that generates text with a growing cache makes a new attention graph for each token, and cuDNN's
// heuristics take milliseconds for each. A client that took our engine for one token will take it for the
// next, so cuDNN need not be asked. One that filters ours out, or builds cuDNN's plans too, keeps the whole
// list.
namespace dnnshim::forward {

// Takes each plan that this thread finalises, whichever library owns it.
void note_plan(const graph::Object& plan);

// Whether the thread's last plan was ours, for this heuristic's attention with a few keys less.
bool continues_decoding(const graph::Object& heuristic);

}  // namespace dnnshim::forward
