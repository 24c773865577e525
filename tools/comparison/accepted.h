#pragma once

#include <map>
#include <string>
#include <vector>

#include "comparison/verdict.h"

namespace dnnshim::harness {

// Findings that a team knows of and lives with: lines of `verdict: problem`. A line accepts only that
// verdict, so a wrong value that turns into a crash or a NaN fails again.
class AcceptedFindings {
 public:
  AcceptedFindings() = default;
  AcceptedFindings(std::string contents, const std::string& file_name);

  bool covers(const Result& result, bool strict) const;

  // The places of lines whose problems were compared and are all fine now.
  Words stale_lines(const std::vector<Result>& results) const;

 private:
  std::map<std::string, std::map<std::string, std::string>> places_;  // by problem, then by reason
};

// Why a result fails unless it is accepted: its verdict, `not finite`, and its timing findings.
Words reasons_to_fail(const Result& result, bool strict);

// A file that accepts every finding of these that fails or is accepted.
std::string accepted_findings_text(const std::vector<Result>& results, bool strict);

}  // namespace dnnshim::harness
