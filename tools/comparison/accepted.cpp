#include "comparison/accepted.h"

#include <algorithm>

#include "problems/parse.h"
#include "problems/suite.h"
#include "support/error.h"

namespace dnnshim::harness {

AcceptedFindings::AcceptedFindings(std::string contents, const std::string& file_name) {
  Words reasons = kVerdictNames;
  reasons.insert(reasons.end(), {kNotFinite, kSlower, kMoreWorkspace, kFailedWhenTimed});
  for (const Line& line : meaningful_lines(std::move(contents), file_name)) {
    try {
      const std::size_t colon = line.text.find(':');
      if (colon == std::string::npos || line.text.find('=') < colon) {
        throw Error(
            "write the verdict, a colon and the problem, as in 'candidate wrong: softmax_forward dims=...'");
      }
      const std::string reason = join(split(lower_case(line.text.substr(0, colon)), " \t_-\"'"), " ");
      if (!is_among(reason, reasons)) throw Error(unknown_word("verdict", reason, reasons));
      for (const ProblemPointer& problem : parse_problems(line.text.substr(colon + 1)))
        places_[problem->text][reason] = line.place;
    } catch (const Error& error) {
      throw Error(line.place, ": ", error.what());
    }
  }
}

bool AcceptedFindings::covers(const Result& result, bool strict) const {
  const auto lines = places_.find(result.problem);
  const Words reasons = reasons_to_fail(result, strict);
  return lines != places_.end() && !reasons.empty() &&
         std::all_of(reasons.begin(), reasons.end(),
                     [&](const std::string& reason) { return lines->second.contains(reason); });
}

Words AcceptedFindings::stale_lines(const std::vector<Result>& results) const {
  std::map<std::string, bool> is_needed;
  for (const Result& result : results) {
    if (!result.is_compared() || !places_.contains(result.problem)) continue;
    for (const auto& [reason, place] : places_.at(result.problem)) {
      const bool untested = is_among(reason, {kSlower, kMoreWorkspace, kFailedWhenTimed}) && !result.timing;
      is_needed[place] |= untested || is_among(reason, reasons_to_fail(result, true));
    }
  }
  Words stale;
  for (const auto& [place, needed] : is_needed) {
    if (!needed) stale.push_back(place);
  }
  return stale;
}

Words reasons_to_fail(const Result& result, bool strict) {
  Words reasons;
  if (result.worse || (strict && result.changed)) reasons.push_back(name_of(result.verdict));
  if (result.newly_not_finite) reasons.emplace_back(kNotFinite);
  for (const std::string& finding : timing_findings(result)) reasons.push_back(finding);
  return reasons;
}

std::string accepted_findings_text(const std::vector<Result>& results, bool strict) {
  std::string text =
      "# Findings that do not fail `dnnshim diff --accepted`. Each line is `verdict: problem`.\n";
  for (const Result& result : results) {
    for (const std::string& reason : reasons_to_fail(result, strict))
      text += concat(reason, ": ", result.problem, "\n");
  }
  return text;
}

}  // namespace dnnshim::harness
