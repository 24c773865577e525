#pragma once

#include <string>
#include <vector>

#include "comparison/results.h"
#include "support/spooled_set.h"

namespace dnnshim::harness {

// Findings that a team knows of and lives with: lines of `verdict: problem`. A line accepts only that
// verdict, so a wrong value that turns into a crash or a NaN fails again.
class AcceptedFindings {
 public:
  AcceptedFindings() = default;
  AcceptedFindings(const Spool& contents, const std::string& file_name);

  bool covers(const Result& result, bool strict) const;

  // The places of lines whose problems were compared and are all fine now.
  Words stale_lines(const Results& results) const;

 private:
  struct Acceptance {
    std::size_t reason = 0;  // its place among those that a line may give
    std::size_t line = 0;
  };

  std::vector<Acceptance> acceptances_of(const std::string& problem) const;

  std::string file_name_;
  SpooledMap<std::vector<Acceptance>> by_problem_;
};

// Why a result fails unless it is accepted: its verdict, `not finite`, and its timing findings.
Words reasons_to_fail(const Result& result, bool strict);

// A file that accepts every finding of these that fails or is accepted.
void write_accepted_findings(const Results& results, bool strict, const Sink& out);

}  // namespace dnnshim::harness
