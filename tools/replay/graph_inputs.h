#pragma once

#include <cstdint>
#include <map>

#include "replay/graph_text.h"

namespace dnnshim::harness {

// Values of mean `centre` and deviation `width`.
struct Distribution {
  double centre = 0;
  double width = 1;
};

// By uid, for the floating inputs on which values around 0 would overflow or give NaN on both sides, and so
// compare nothing.
std::map<std::int64_t, Distribution> sane_distributions(const graph::Description& description,
                                                        const TensorValues& values);

// Whether it recomputes attention's probabilities from saved statistics.
bool is_attention_backward(const graph::Description& description);

}  // namespace dnnshim::harness
