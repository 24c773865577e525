#include <algorithm>
#include <set>

#include "commands/commands.h"
#include "comparison/accepted.h"
#include "problems/parse.h"
#include "problems/shrink.h"
#include "reports/progress.h"
#include "runner/engines.h"
#include "runner/race.h"
#include "worker/device.h"

namespace dnnshim::harness {
namespace {

// Up to this many problems get a line each, even without --verbose.
constexpr std::size_t kFewProblems = 20;

Words choose_sides(const DiffOptions& options) {
  const std::string candidate = options.candidate.empty() ? kShimSide : options.candidate;
  if (!options.baseline.empty()) return {options.baseline, candidate};

  const GpuList gpus = list_gpus();
  const std::string cudnn = gpus.descriptions.empty() ? "" : newest_cudnn();
  if (!cudnn.empty()) return {cudnn, candidate};
  note(concat(gpus.descriptions.empty() ? "There is no GPU (" + gpus.why_none + ")" : "No cuDNN 9 was found",
              ", so the baseline is the built-in recording of real cuDNN",
              options.candidate.empty() ? ", and the candidate is dnnshim's CPU backend." : "."));
  return {kShippedRecordingSide, options.candidate.empty() ? kShimCpuSide : candidate};
}

// A recording may be older than some families, and `--random` must draw what it holds. Empty if that is all
// of them, or no side is a recording.
Words recorded_families(Runner& runner) {
  Words families = random_families();
  for (const std::size_t side : {kBaseline, kCandidate}) {
    const Recording* recording = runner.side(side).recording();
    if (recording == nullptr) continue;
    std::set<std::string> held;
    for (const auto& [problem, seen] : recording->observations) held.insert(operation_of(problem)->family);
    std::erase_if(families, [&](const std::string& family) { return !held.contains(family); });
  }
  return families == random_families() ? Words() : families;
}

// The numbers of this shard's problems. They are dealt out like cards, so that the big ones spread evenly.
std::vector<std::size_t> shard_of(const std::string& shard, std::size_t problems) {
  const Words parts = split(shard, "/");
  const auto part = [&](std::size_t at) {
    return parts.size() == 2 ? to_integer(trim(parts[at])).value_or(0) : 0;
  };
  if (part(0) < 1 || part(0) > part(1))
    throw Error("--shard ", shard, " is not I/N with I from 1 to N, such as 2/8");
  std::vector<std::size_t> numbers;
  for (std::size_t number = part(0) - 1; number < problems; number += part(1)) numbers.push_back(number);
  if (numbers.empty()) throw Error("--shard ", shard, " is empty: there are only ", problems, " problems");
  return numbers;
}

std::string digest_of(const Problems& problems) {
  std::uint64_t digest = 0;
  for (const ProblemPointer& problem : problems) {
    for (const unsigned char letter : problem->text) digest = hash(digest, letter);
  }
  return hex_text(digest, 16);
}

// A graph's nodes would fill the screen.
std::string brief(const std::string& problem) { return problem.substr(0, problem.find(" nodes=")); }

void compare(Runner& runner, const Problems& all, const std::vector<std::size_t>& numbers, bool verbose,
             Report& report) {
  Problems problems;
  for (const std::size_t number : numbers) {
    problems.push_back(all[number]);
    if (const std::string cause = runner.why_too_big(*all[number]); !cause.empty())
      note(concat("skipping ", all[number]->text, ": ", cause));
  }
  std::vector<std::optional<Result>> results(problems.size());
  Progress progress("comparing", problems.size());
  runner.run_all(problems, [&](std::size_t at, const Trial& trial) {
    Result& result = results[at].emplace(decide(*problems[at], trial, report.sides));
    result.number = static_cast<std::int64_t>(numbers[at]);
    const bool listed = verbose || problems.size() <= kFewProblems;
    progress.advance(listed ? concat(padded_right(verdict_text(result) + ":", 18), " ", brief(result.problem))
                            : "");
  });
  for (std::optional<Result>& result : results) {
    if (result) report.results.push_back(std::move(*result));
  }
}

// After the comparison, when nothing else keeps the processors or the GPU busy.
void add_timing(Runner& runner, const Problems& all, Report& report) {
  Progress progress("timing", report.results.size());
  for (Result& result : report.results) {
    try {
      if (result.sides[kBaseline].worst_error && result.sides[kCandidate].worst_error)
        result.timing = race(runner, *all[result.number]);
    } catch (const RaceFailure& failure) {
      const std::string cause = failure.what();
      // A lap is skipped for an error status, which is the library's doing, or for want of memory, which is
      // not.
      const bool is_skipped = failure.ending == Ending::skipped;
      if (failure.side == kCandidate && (!is_skipped || contains(cause, "returned status"))) {
        result.timing_fault =
            is_skipped ? cause : concat(kEndingNames[static_cast<int>(failure.ending)], ": ", cause);
      } else {
        report.warnings.push_back(
            concat("not timed: ", result.problem, ": ", kSideNames[failure.side], ": ", cause));
      }
    }
    progress.advance();
  }
}

// The smallest finding of each group. A hang is left alone, since every try would wait for the time limit.
void add_shrunk(Runner& runner, const Problems& all, Report& report) {
  const std::vector<Group> groups = group_findings(report);
  Progress progress("shrinking", groups.size());
  for (const Group& group : groups) {
    Result& found = report.results[group.results.front() - report.results.data()];
    const auto keeps_fault = [&](const Problem& problem) {
      const Result result = decide(problem, runner.run(problem), report.sides);
      return result.verdict == found.verdict && result.blame == found.blame && result.cause == found.cause &&
             result.newly_not_finite == found.newly_not_finite;
    };
    if (!found.blame.empty() && found.verdict != Verdict::timed_out)
      found.shrunk = shrink(all[found.number], keeps_fault)->text;
    progress.advance();
  }
}

void apply_policy(const AcceptedFindings& accepted, Report& report) {
  for (Result& result : report.results) {
    result.accepted = accepted.covers(result, report.strict);
    result.fails = !result.accepted && !reasons_to_fail(result, report.strict).empty();
  }
}

}  // namespace

ExitStatus diff(const DiffOptions& options) {
  const double start = seconds_now();
  const Outputs& outputs = options.outputs;
  Words inputs = options.selection.suites;
  inputs.insert(inputs.end(), {options.baseline, options.candidate, options.accepted});
  check_outputs({outputs.json, outputs.junit, outputs.html, options.write_accepted}, inputs);
  const EngineChoice engines = engine_choice(options.engines);
  Problems selected = select_problems(options.selection, "softmax");
  Workload workload = read_workloads(options.selection.suites);
  // A mistake should show before a library is loaded, if the number of problems is known by then.
  if (engines != EngineChoice::all) shard_of(options.shard, selected.size());
  const auto accepted = options.accepted.empty()
                            ? AcceptedFindings()
                            : AcceptedFindings(read_file(options.accepted), options.accepted);

  Runner runner(choose_sides(options), options.runner);
  if (options.timing) check_can_race(runner);
  if (options.selection.random > 0 && options.selection.families.empty()) {
    Selection recorded = options.selection;
    recorded.families = recorded_families(runner);
    if (!recorded.families.empty()) selected = select_problems(recorded, "softmax");
  }
  const Problems problems = with_engines(selected, engines, runner, workload);
  const std::vector<std::size_t> numbers = shard_of(options.shard, problems.size());
  Report report;
  report.workload = workload.operations;
  report.sides = runner.identities();
  report.suite_digest = digest_of(problems);
  report.suite_size = std::ssize(problems);
  report.planned = std::ssize(numbers);
  report.strict = options.strict;
  report.with_timing = options.timing;
  report.is_random = options.selection.random > 0;
  report.min_coverage = options.min_coverage;
  if (same_library(report.sides[kBaseline], report.sides[kCandidate])) {
    report.warnings.push_back("both sides are the same library, " + report.sides[kBaseline].path);
  } else if (report.sides[kBaseline].description() == report.sides[kCandidate].description()) {
    report.warnings.push_back("both sides are " + report.sides[kBaseline].description());
  }

  catch_interrupts();
  compare(runner, problems, numbers, outputs.verbose, report);
  for (Result& result : report.results) result.usage = workload.problems[result.problem];
  try {
    if (options.timing) add_timing(runner, problems, report);
    apply_policy(accepted, report);
    if (options.shrink) add_shrunk(runner, problems, report);
  } catch (const Interrupted&) {
    apply_policy(accepted, report);
  }
  report.interrupted = interrupted();
  report.sides = runner.identities();
  report.seconds = seconds_now() - start;
  if (const Words stale = accepted.stale_lines(report.results); !stale.empty()) {
    report.warnings.push_back("these accepted findings no longer occur: " + join(stale, ", "));
  }
  const ExitStatus status = publish(report, outputs);
  if (!options.write_accepted.empty() && !report.interrupted) {
    write_file(options.write_accepted, accepted_findings_text(report.results, report.strict));
  }
  return status;
}

}  // namespace dnnshim::harness
