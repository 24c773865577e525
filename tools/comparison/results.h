#pragma once

#include "comparison/verdict.h"
#include "support/spooled_list.h"

namespace dnnshim::harness {

// Compiled once and optimised, since the reports go through every result many times.
extern template std::string to_bytes(Result value);
extern template Result from_bytes(std::string_view bytes);

using Results = SpooledList<Result>;

}  // namespace dnnshim::harness
