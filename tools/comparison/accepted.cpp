#include "comparison/accepted.h"

#include <algorithm>

#include "problems/parse.h"
#include "problems/text_file.h"
#include "support/error.h"

namespace dnnshim::harness {
namespace {

const Words& all_reasons() {
  static const Words reasons = [] {
    Words names = kVerdictNames;
    names.insert(names.end(), {kNotFinite, kSlower, kMoreWorkspace, kFailedWhenTimed});
    return names;
  }();
  return reasons;
}

std::size_t number_of_reason(const std::string& reason) {
  const Words& reasons = all_reasons();
  if (!is_among(reason, reasons)) throw Error(unknown_word("verdict", reason, reasons));
  return std::ranges::find(reasons, reason) - reasons.begin();
}

}  // namespace

AcceptedFindings::AcceptedFindings(const Spool& contents, const std::string& file_name)
    : file_name_(file_name) {
  for_each_meaningful_line(contents, file_name, [&](const std::string& line, std::size_t number) {
    const std::size_t colon = line.find(':');
    if (colon == std::string::npos || line.find('=') < colon) {
      throw Error(
          "write the verdict, a colon and the problem, as in 'candidate wrong: softmax_forward dims=...'");
    }
    const std::size_t reason =
        number_of_reason(join(split(lower_case(line.substr(0, colon)), " \t_-\"'"), " "));
    parse_problems(line.substr(colon + 1), [&](const ProblemPointer& problem) {
      std::vector<Acceptance> acceptances = acceptances_of(problem->text);
      std::erase_if(acceptances, [&](Acceptance earlier) { return earlier.reason == reason; });
      acceptances.push_back({reason, number});
      by_problem_.set(problem->text, std::move(acceptances));
    });
  });
}

std::vector<AcceptedFindings::Acceptance> AcceptedFindings::acceptances_of(const std::string& problem) const {
  return by_problem_.find(problem).value_or(std::vector<Acceptance>());
}

bool AcceptedFindings::covers(const Result& result, bool strict) const {
  const std::vector<Acceptance> acceptances = acceptances_of(result.problem);
  const Words reasons = reasons_to_fail(result, strict);
  return !reasons.empty() && std::ranges::all_of(reasons, [&](const std::string& reason) {
    return std::ranges::count(acceptances, number_of_reason(reason), &Acceptance::reason) > 0;
  });
}

Words AcceptedFindings::stale_lines(const Results& results) const {
  std::vector<bool> is_met;  // by line
  std::vector<bool> is_needed;
  for (const Result& result : results) {
    if (!result.is_compared()) continue;
    for (const Acceptance acceptance : acceptances_of(result.problem)) {
      is_met.resize(std::max(is_met.size(), acceptance.line + 1));
      is_needed.resize(is_met.size());
      is_met[acceptance.line] = true;
      const std::string& reason = all_reasons()[acceptance.reason];
      const bool untested = is_among(reason, {kSlower, kMoreWorkspace, kFailedWhenTimed}) && !result.timing;
      if (untested || is_among(reason, reasons_to_fail(result, true))) is_needed[acceptance.line] = true;
    }
  }
  Words stale;
  for (std::size_t line = 0; line < is_met.size(); ++line) {
    if (is_met[line] && !is_needed[line]) stale.push_back(concat(file_name_, ":", line));
  }
  std::ranges::sort(stale);
  return stale;
}

Words reasons_to_fail(const Result& result, bool strict) {
  Words reasons;
  if (result.worse || (strict && result.changed)) reasons.push_back(name_of(result.verdict));
  if (result.newly_not_finite) reasons.emplace_back(kNotFinite);
  for (const std::string& finding : timing_findings(result)) reasons.push_back(finding);
  return reasons;
}

void write_accepted_findings(const Results& results, bool strict, const Sink& out) {
  out("# Findings that do not fail `dnnshim diff --accepted`. Each line is `verdict: problem`.\n");
  for (const Result& result : results) {
    for (const std::string& reason : reasons_to_fail(result, strict))
      out(concat(reason, ": ", result.problem, "\n"));
  }
}

}  // namespace dnnshim::harness
