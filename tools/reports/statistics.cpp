#include "reports/statistics.h"

#include <algorithm>
#include <set>

#include "core/text.h"
#include "problems/draw.h"

namespace dnnshim::harness {

std::map<std::string, Accuracy> accuracy_by_type(const Report& report) {
  std::map<std::string, Accuracy> types;
  for (const Result& result : report.results) {
    const auto& [baseline, candidate] = result.sides;
    if (baseline.judged == 0 && candidate.judged == 0) continue;
    Accuracy& accuracy = types[result.type];
    for (const std::size_t side : {kBaseline, kCandidate}) {
      if (result.sides[side].judged > 0)
        accuracy.worst_error[side] = std::max(accuracy.worst_error[side], result.sides[side].worst_error);
    }
    if (!result.is_compared() || !baseline.worst_error || !candidate.worst_error || baseline.wrong > 0)
      continue;
    ++accuracy.problems;
    accuracy.candidate_above += *candidate.worst_error > *baseline.worst_error + 1 ? 1 : 0;
  }
  return types;
}

Spread spread_of(const Report& report) {
  Spread spread;
  spread.decades.resize(std::to_string(kLargestRandomProblem - 1).size());
  const auto family_of = [](const Result& result) {
    const Operation* operation = operation_of(result.problem);
    return operation != nullptr ? operation->family : "";
  };
  std::set<std::string> families;
  for (const Result& result : report.results) families.insert(family_of(result));
  const auto label = [&](const std::string& family, const std::string& plan) {
    return families.size() > 1 ? concat(family, "/", plan) : plan;
  };
  for (const Operation& operation : operations()) {
    if (!families.contains(operation.family)) continue;
    for (const std::string& plan : operation.plans) spread.plans[label(operation.family, plan)] = 0;
  }
  std::int64_t refused = 0;
  for (const Result& result : report.results) {
    if (!result.is_compared()) continue;
    ++spread.decades[std::min(std::to_string(result.elements).size(), spread.decades.size()) - 1];
    ++spread.plans[label(family_of(result), result.plan)];
    spread.smallest = spread.smallest == 0 ? result.elements : std::min(spread.smallest, result.elements);
    spread.largest = std::max(spread.largest, result.elements);
    for (const std::size_t side : {kBaseline, kCandidate}) {
      const bool only_ours = result.sides[side].status != 0 && result.sides[1 - side].status == 0;
      refused += report.sides[side].is_shim && only_ours ? 1 : 0;
    }
  }

  for (const auto& [plan, count] : spread.plans) {
    if (count == 0) spread.gaps.push_back("it missed the plan " + plan);
  }
  if (spread.smallest != 1 || spread.largest < kLargestRandomProblem / 10 * 9 ||
      std::count(spread.decades.begin(), spread.decades.end(), 0) > 0) {
    spread.gaps.emplace_back("its sizes do not reach from one element to ten million");
  }
  if (refused > 0)
    spread.gaps.push_back(concat("dnnshim refused ", refused, " that the other side computed"));
  return spread;
}

}  // namespace dnnshim::harness
