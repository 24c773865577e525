#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "problems/problem.h"

namespace dnnshim::harness {

// A known fault of cuDNN that dnnshim does not copy. docs/differences.md has a section for each.
struct Deliberate {
  enum class Covers : std::uint8_t {
    some_elements,  // those that `matches`
    any_elements,   // wrong values anywhere
    misplaced,      // wrong values, unwritten ones and writes into the output's padding
    refusal,        // the status `refused_with`
  };

  std::string_view name;
  std::string_view fault;
  Covers covers;
  bool (*applies)(const Problem& problem);
  bool (*matches)(const Problem& problem, const Expected& expected, double got) = nullptr;
  int refused_with = 0;
};

std::span<const Deliberate> deliberate_differences();

std::vector<const Deliberate*> deliberate_differences_of(const Problem& problem);

}  // namespace dnnshim::harness
