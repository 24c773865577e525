#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reports/report.h"

namespace dnnshim::harness {

// Over the problems of one type. Elements that a deliberate difference explains are left out.
struct Accuracy {
  std::array<std::optional<double>, 2> worst_error;  // absent for a side with nothing judged
  std::int64_t problems = 0;         // with an output on both sides, and no fault in the baseline's
  std::int64_t candidate_above = 0;  // of those, where the candidate's worst error is over 1 epsilon higher
};

std::map<std::string, Accuracy> accuracy_by_type(const Report& report);

// What the compared problems of a random run reached.
struct Spread {
  std::vector<std::int64_t> decades;  // problems of 1 to 9 elements, 10 to 99, and so on
  std::int64_t smallest = 0;
  std::int64_t largest = 0;
  std::map<std::string, std::int64_t> plans;
  Words gaps;  // why the run does not count; empty if it does
};

Spread spread_of(const Report& report);

}  // namespace dnnshim::harness
