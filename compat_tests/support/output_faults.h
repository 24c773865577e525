#pragma once

#include <algorithm>
#include <stdexcept>

#include "comparison/assessor.h"
#include "comparison/inspect.h"
#include "problems/values.h"
#include "support/catch.h"

namespace dnnshim::test {

// Counts side 0's wrong elements in output `t` and its writes around them, and tells Catch2 the first.
inline std::int64_t output_faults(const harness::Problem& problem, harness::Referee& referee, int t,
                                  const std::vector<harness::SideWindow>& copies) {
  const harness::Tensor& tensor = problem.tensors[t];
  const harness::Outcome outcome =
      harness::inspect(problem, referee, t, {0, tensor.buffer_elements()}, 2, copies, {}).sides[0];
  if (outcome.assessed.judged == 0) throw std::logic_error("nothing was judged");
  if (const std::optional<harness::Place> place = outcome.assessed.first_wrong()) {
    const harness::Expected expected = harness::expected_at(referee, *place);
    const double got = harness::decode(tensor.type, outcome.seen.samples.at(*place));
    UNSCOPED_INFO(concat(tensor.name, "[", place->index, "] is ", exact_text(got), ", and must be within ",
                         exact_text(expected.tolerance), " of ", exact_text(expected.value)));
  }
  return outcome.assessed.wrong + std::max<std::int64_t>(outcome.seen.stray_writes, 0);
}

}  // namespace dnnshim::test
