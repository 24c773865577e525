#include "commands/commands.h"
#include "problems/parse.h"
#include "support/print.h"

namespace dnnshim::harness {
namespace {

// Two libraries that are wrong in the very same way do not differ.
bool differs(const Result& result, bool strict) {
  const bool same_faults = result.sides[kBaseline].fault == result.sides[kCandidate].fault;
  return result.changed ? strict || result.is_finding() : !same_faults;
}

}  // namespace

// Tries the libraries in order and not by halves: a fault may come and go, and a try takes only a second.
ExitStatus bisect(const BisectOptions& options) {
  Words libraries = regroup_problems(options.arguments);
  if (libraries.size() < 3)
    throw Error("bisect needs two or more libraries, oldest first, and then a problem");
  const ProblemPointer problem = parse_problem(libraries.back());
  libraries.pop_back();

  bool all_compared = true;
  for (std::size_t next = 1; next < libraries.size(); ++next) {
    Runner runner({libraries.front(), libraries[next]}, options.runner);
    Report report;
    report.strict = options.strict;
    const Trial trial = runner.run(*problem);
    report.sides = runner.identities();
    const Result result = decide(*problem, trial, report.sides);
    const auto label = [&](std::size_t side) {
      return concat(report.sides[side].name(), " (", report.sides[side].given, ")");
    };
    if (result.verdict == Verdict::skipped)
      throw Error("cannot compare ", label(kCandidate), ": ", result.cause);

    if (next == 1) print(label(kBaseline) + ": the baseline\n");
    print(concat(label(kCandidate), ": ", verdict_text(result), "\n"));
    all_compared = all_compared && result.is_compared();
    if (!differs(result, options.strict)) continue;
    print(concat("\nThe first that differs is ", label(kCandidate), ".\n    ",
                 join(finding_lines(report, result), "\n    "), "\n"));
    return kDifferent;
  }
  if (!all_compared) throw Error("nothing was compared: no library gave a result");
  print(options.strict ? "\nNone differs in any bit.\n" : "\nNone differs by more than rounding.\n");
  return kSame;
}

}  // namespace dnnshim::harness
