#include "comparison/verdict.h"

#include <algorithm>

#include "comparison/deliberate.h"
#include "comparison/evidence.h"
#include "comparison/mutual.h"
#include "core/text.h"

namespace dnnshim::harness {
namespace {

// From the mildest to the gravest.
enum class Fault : std::uint8_t {
  none,
  refused,
  wrong,
  not_repeatable,
  unwritten,
  stray,
  timed_out,
  crashed
};

// What one side did wrong, and the deliberate differences that account for all of it, if any do.
struct Conduct {
  Fault fault = Fault::none;
  std::string words;
  std::string known_as;
  std::int64_t unexplained = 0;
  double unexplained_share = 0;  // the worst error, in tolerances
  std::set<Fault> faults{};      // of a side that computed an output; `fault` is the gravest
  std::set<std::string> causes{};
};

bool is_not_supported(int status) { return status / 1000 == 3; }

// A side runs with forwarding off. In a program, dnnshim would hand this call to cuDNN.
bool is_forwarded(const Problem& problem, const Observation& seen, bool is_shim) {
  return is_shim && seen.status != 0 && !problem.is_misuse() && problem.plan() == "forwarded";
}

// dnnshim's refusals go on to advise on that setting, which is the harness's and not the user's.
std::string own_cause(const std::string& message) {
  return message.substr(0, message.find(", and DNNSHIM_FORWARD is off"));
}

std::string known_fault(const Problem& problem, Covers covers, int status = 0) {
  for (const Deliberate* row : deliberate_differences_of(problem)) {
    if (row->covers == covers && row->refused_with == status) return std::string(row->name);
  }
  return {};
}

std::string wrong_elements_text(const Problem& problem, const Assessment& assessed, std::int64_t wrong) {
  if (!problem.agreement) {
    std::int64_t outputs = 0;
    for (const Tensor& tensor : problem.tensors)
      outputs += tensor.is_output && !tensor.is_scratch ? tensor.elements() : 0;
    return concat(problem.referee()->sampling() ? "at least " : "", wrong, " of ", outputs,
                  " elements wrong");
  }
  if (assessed.not_finite > 0)
    return concat(assessed.not_finite, " elements NaN or infinite on this side alone");
  return concat(assessed.wrong, " of ", assessed.judged, " elements too far from the other side's");
}

Conduct conduct_of(const Problem& problem, const Outcome& outcome, bool is_shim) {
  const Observation& seen = outcome.seen;
  const Assessment& assessed = outcome.assessed;
  if (seen.ending == Ending::skipped || is_forwarded(problem, seen, is_shim)) return {};
  if (seen.ending == Ending::crashed) return {Fault::crashed, "crashed: " + seen.message, ""};
  if (seen.ending == Ending::timed_out) return {Fault::timed_out, "timed out: " + seen.message, ""};
  if (seen.status != 0) {
    return {Fault::refused,
            concat("status ", seen.status, seen.message.empty() ? "" : ": ", own_cause(seen.message)),
            is_shim ? "" : known_fault(problem, Covers::refusal, seen.status)};
  }
  if (problem.is_misuse()) return {};

  Conduct conduct;
  Words faults;
  const auto add = [&](Fault fault, const std::string& words) {
    conduct.fault = fault;
    conduct.faults.insert(fault);
    faults.push_back(words);
  };
  const std::int64_t wrong = outcome.wrong();
  if (assessed.wrong > 0) add(Fault::wrong, wrong_elements_text(problem, assessed, wrong));
  if (seen.zeros != seen.likely_zeros)
    add(Fault::wrong, concat(seen.zeros, " elements dropped, where about ", seen.likely_zeros, " should be"));
  if (!seen.repeatable) add(Fault::not_repeatable, "a second call gave other bits");
  if (assessed.unwritten > 0) {
    add(Fault::unwritten,
        wrong == assessed.wrong ? concat(assessed.unwritten, " unwritten") : "some unwritten");
  }
  if (seen.stray_writes > 0) {
    add(Fault::stray,
        concat(seen.stray_writes, " written outside the output, first at ", seen.first_stray_write));
  }
  conduct.words = join(faults, "; ");
  conduct.unexplained = assessed.unexplained > 0 ? wrong : 0;
  conduct.unexplained_share = assessed.worst_share_of_tolerance;

  std::set<std::string>& causes = conduct.causes;
  causes = assessed.causes;
  if (seen.stray_writes > 0 || !seen.repeatable) {
    std::string cause = seen.stray_writes > 0 ? "" : known_fault(problem, Covers::atomics);
    if (cause.empty()) cause = known_fault(problem, Covers::misplaced);
    causes.insert(is_shim ? "" : cause);
  }
  if (assessed.unexplained == 0 && !causes.contains(""))
    conduct.known_as = join({causes.begin(), causes.end()}, ", ");
  return conduct;
}

Verdict verdict_of(Fault gravest, const std::string& blame) {
  switch (gravest) {
    case Fault::crashed: return Verdict::crashed;
    case Fault::timed_out: return Verdict::timed_out;
    case Fault::stray: return Verdict::wrote_outside;
    case Fault::unwritten: return Verdict::left_unwritten;
    case Fault::not_repeatable: return Verdict::not_repeatable;
    case Fault::refused: return Verdict::status_differs;
    default: break;
  }
  if (blame == "both") return Verdict::both_wrong;
  return blame == kSideNames[kBaseline] ? Verdict::baseline_wrong : Verdict::candidate_wrong;
}

// Neither side computed anything that can be judged: both refused, or the arguments were wrong on purpose.
void decide_by_status(const Problem& problem, int baseline, int candidate, Result& result) {
  if (!problem.is_misuse() && is_not_supported(baseline) && is_not_supported(candidate)) {
    result.verdict = Verdict::unsupported_by_both;
  } else if (baseline == candidate) {
    result.verdict = problem.is_misuse() ? Verdict::identical : Verdict::unsupported_by_both;
  } else {
    result.verdict = Verdict::status_differs;
    result.cause = concat("status ", baseline, " became ", candidate);
    result.worse = baseline != 0;  // a candidate that starts to catch a misuse is the better one
    result.blame = kSideNames[result.worse ? kCandidate : kBaseline];
  }
}

// The wrong classes that the candidate has on more elements than the baseline.
std::vector<WrongClass> new_wrong_classes(const Trial& trial) {
  const Outcome& baseline = trial.sides[kBaseline];
  // A recording keeps one wrong element of each kind, and not how many of that kind there were.
  const bool has_counts = baseline.seen.wrong_elements <= baseline.assessed.wrong;
  std::vector<WrongClass> kinds;
  for (const auto& [kind, count] : trial.sides[kCandidate].assessed.wrong_classes) {
    const auto old = baseline.assessed.wrong_classes.find(kind);
    if (old == baseline.assessed.wrong_classes.end() || (has_counts && count > old->second))
      kinds.push_back(kind);
  }
  return kinds;
}

// A graver fault of the baseline is no excuse for another one of the candidate.
bool has_new_fault(const Conduct& baseline, const Conduct& candidate) {
  if (baseline.faults.empty()) return !candidate.faults.empty() && candidate.known_as.empty();
  // The symptoms of a known fault may vary from run to run, so its name is what counts.
  return candidate.known_as.empty() ? !std::ranges::includes(baseline.faults, candidate.faults)
                                    : !std::ranges::includes(baseline.causes, candidate.causes);
}

// A known fault that both sides have can still get worse, unless its symptoms vary from run to run.
bool has_spread(const Problem& problem, const Trial& trial, const std::vector<WrongClass>& new_classes) {
  const Outcome& baseline = trial.sides[kBaseline];
  const Outcome& candidate = trial.sides[kCandidate];
  if (!baseline.seen.succeeded() || !candidate.seen.succeeded() || candidate.assessed.wrong == 0 ||
      !known_fault(problem, Covers::misplaced).empty() || !known_fault(problem, Covers::atomics).empty()) {
    return false;
  }
  return candidate.wrong() > 2 * baseline.wrong() || std::ranges::any_of(new_classes, [&](WrongClass kind) {
           return !baseline.assessed.wrong_classes.contains(kind);
         });
}

void decide_by_faults(const Problem& problem, const std::array<Conduct, 2>& conduct, const Trial& trial,
                      const std::vector<Identity>& sides, Result& result) {
  const Conduct& baseline = conduct[kBaseline];
  const Conduct& candidate = conduct[kCandidate];
  // A program that ran on the baseline stops on the candidate, however wrong its values were.
  const bool starts_refusing = candidate.fault == Fault::refused && trial.sides[kBaseline].seen.succeeded();
  const std::size_t culprit = starts_refusing || candidate.fault >= baseline.fault ? kCandidate : kBaseline;
  const bool both = !starts_refusing && conduct[1 - culprit].fault > Fault::refused;
  result.blame = both ? "both" : kSideNames[culprit];
  result.verdict = verdict_of(conduct[culprit].fault, result.blame);
  result.cause = conduct[culprit].known_as;

  if (candidate.fault == Fault::none && sides[kCandidate].is_shim && !result.cause.empty()) {
    result.verdict = Verdict::deliberate_difference;
    return;
  }
  if (result.verdict == Verdict::status_differs && result.cause.empty()) {
    result.cause =
        concat("status ", result.sides[kBaseline].status, " became ", result.sides[kCandidate].status);
  }
  // A known fault of the baseline is no excuse for an unknown one of the candidate.
  const bool new_kind =
      candidate.fault > Fault::refused && candidate.known_as.empty() && !baseline.known_as.empty();
  if (new_kind) result.cause.clear();
  const bool further_off = candidate.unexplained_share > std::max(1.0, 2 * baseline.unexplained_share);
  const std::vector<WrongClass> classes =
      candidate.faults.empty() ? std::vector<WrongClass>() : new_wrong_classes(trial);
  const bool new_class = std::ranges::any_of(classes, [](WrongClass kind) { return !kind.explained; });
  result.worse = starts_refusing || candidate.fault > baseline.fault || new_kind || further_off ||
                 new_class || has_new_fault(baseline, candidate) || has_spread(problem, trial, classes) ||
                 candidate.unexplained > baseline.unexplained;
  result.newly_not_finite =
      result.worse && std::ranges::any_of(classes, [](WrongClass kind) { return kind.got != 0; });
}

void decide_by_baseline_alone(const Problem& problem, const Conduct& baseline, const Trial& trial,
                              Result& result) {
  result.cause = "dnnshim leaves this graph to cuDNN; give --baseline and --candidate two versions of cuDNN";
  if (baseline.fault <= Fault::refused) return;
  result.blame = kSideNames[kBaseline];
  result.verdict = verdict_of(baseline.fault, result.blame);
  result.evidence = evidence_of_faults(problem, trial);
  result.unanswered = true;
}

// The samples of a graph hold its first NaN.
std::optional<Place> first_nan(const Problem& problem, const Observation& seen) {
  for (const auto& [place, bits] : seen.samples) {
    if (seen.succeeded() && is_written_nan(problem.tensors[place.tensor], bits)) return place;
  }
  return std::nullopt;
}

// Sides that judge each other agree on a NaN that both made. A graph that makes one of finite inputs is
// wrong.
void blame_nans(const Problem& problem, const Trial& trial, Result& result) {
  if (result.worse || (!result.blame.empty() && result.verdict != Verdict::baseline_wrong)) return;
  const Observation& baseline = trial.sides[kBaseline].seen;
  const Observation& candidate = trial.sides[kCandidate].seen;
  std::array places = {first_nan(problem, baseline), first_nan(problem, candidate)};
  // An older recording's samples may lack its first NaN, but identical outputs have the same NaNs.
  if (!result.changed && baseline.succeeded() && candidate.succeeded())
    places.fill(std::max(places[0], places[1]));
  if (!places[kBaseline] || !has_finite_inputs(problem)) return;
  for (const std::size_t side : {kBaseline, kCandidate}) {
    if (places[side] && result.sides[side].fault.empty())
      result.sides[side].fault =
          concat("NaN in ", problem.tensors[places[side]->tensor].name, ", from finite inputs");
  }
  if (result.blame.empty()) result.evidence = evidence_at(problem, trial, {*places[kBaseline]});
  result.unanswered = !result.is_compared();
  result.blame = places[kCandidate] ? "both" : kSideNames[kBaseline];
  result.verdict = verdict_of(Fault::wrong, result.blame);
}

// For wrong arguments, a refusal is an answer.
bool is_unanswered(const Problem& problem, const std::array<Conduct, 2>& conduct) {
  const Fault candidate = conduct[kCandidate].fault;
  return conduct[kBaseline].fault >= Fault::timed_out &&
         (candidate >= Fault::timed_out || (candidate == Fault::refused && !problem.is_misuse()));
}

}  // namespace

Words timing_findings(const Result& result) {
  Words findings;
  if (result.is_slower()) findings.emplace_back(kSlower);
  if (result.has_grown_workspace()) findings.emplace_back(kMoreWorkspace);
  if (!result.timing_fault.empty()) findings.emplace_back(kFailedWhenTimed);
  return findings;
}

Result decide(const Problem& problem, const Trial& trial, const std::vector<Identity>& sides) {
  const Observation& baseline = trial.sides[kBaseline].seen;
  const Observation& candidate = trial.sides[kCandidate].seen;
  Result result;
  result.problem = problem.text;
  result.type = problem.fields["type"];
  result.plan = problem.plan();
  result.elements = problem.elements();
  std::array<Conduct, 2> conduct;
  for (const std::size_t side : {kBaseline, kCandidate}) {
    conduct[side] = conduct_of(problem, trial.sides[side], sides[side].is_shim);
    result.sides[side] = side_result(problem, trial.sides[side]);
    result.sides[side].fault = conduct[side].words;
  }

  const bool one_forwards = is_forwarded(problem, baseline, sides[kBaseline].is_shim) ||
                            is_forwarded(problem, candidate, sides[kCandidate].is_shim);
  const bool one_skipped =
      one_forwards || baseline.ending == Ending::skipped || candidate.ending == Ending::skipped;
  const bool both_returned = baseline.ending == Ending::returned && candidate.ending == Ending::returned;
  result.changed =
      !one_skipped && (baseline.ending != candidate.ending || baseline.status != candidate.status ||
                       baseline.digest != candidate.digest);
  // With no baseline to compare it with, the referee can still convict the candidate.
  if (one_skipped && (conduct[kCandidate].fault <= Fault::refused || !conduct[kCandidate].known_as.empty())) {
    result.cause = baseline.ending == Ending::skipped ? baseline.message : candidate.message;
    if (one_forwards) decide_by_baseline_alone(problem, conduct[kBaseline], trial, result);
  } else if (both_returned && (problem.is_misuse() || (baseline.status != 0 && candidate.status != 0))) {
    decide_by_status(problem, baseline.status, candidate.status, result);
  } else if (conduct[kBaseline].fault != Fault::none || conduct[kCandidate].fault != Fault::none) {
    decide_by_faults(problem, conduct, trial, sides, result);
    result.unanswered = is_unanswered(problem, conduct);
    if (result.unanswered) result.cause = "neither side gave a result";
    if (problem.agreement && result.verdict == Verdict::candidate_wrong &&
        trial.sides[kCandidate].assessed.not_finite == 0) {
      result.verdict = Verdict::sides_differ;  // and nothing says which is right
      result.blame.clear();
    }
    result.evidence = evidence_of_faults(problem, trial);
  } else if (problem.agreement && trial.sides[kCandidate].assessed.judged == 0) {
    result.cause = "no output is finite on either side";
  } else {
    result.verdict = result.changed ? Verdict::within_tolerance : Verdict::identical;
    if (result.changed) result.evidence = evidence_of_change(problem, trial);
  }
  if (problem.agreement) blame_nans(problem, trial, result);
  return result;
}

}  // namespace dnnshim::harness
