#pragma once

#include <optional>
#include <vector>

#include "comparison/observation.h"
#include "problems/problem.h"

namespace dnnshim::harness {

// What each side of a comparison did with one problem.
struct Trial {
  std::vector<Outcome> sides;
  std::optional<Place> first_changed;  // where the bits of two live sides first differ
};

// One side's copy of a window of an output's buffer.
struct SideWindow {
  std::size_t side = 0;
  bool is_shim = false;
  const std::byte* bytes = nullptr;
  Precision precision = Precision::full;
};

// Judges one window of an output on every side that has it, looks for writes around the elements, and
// keeps the `wanted` elements and the telling ones as samples. Returns that as a part of a trial.
Trial inspect(const Problem& problem, Referee& referee, int tensor, Window window, std::size_t side_count,
              const std::vector<SideWindow>& copies, std::vector<Place> wanted);

void add_part(Trial& trial, const Trial& part);

}  // namespace dnnshim::harness
