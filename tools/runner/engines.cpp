#include "runner/engines.h"

#include <algorithm>
#include <set>

#include "replay/graph_text.h"
#include "worker/protocol.h"

namespace dnnshim::harness {
namespace {

ProblemPointer on_engine(const Problem& problem, const std::string& engine) {
  Fields fields = problem.fields;
  fields.values["engine"] = engine;
  return make_problem(fields);
}

// Those that any side has.
std::set<std::int64_t> engines_for(const Problem& problem, Runner& runner) {
  std::set<std::int64_t> indices;
  for (std::size_t side = 0; side < runner.side_count(); ++side) {
    if (runner.side(side).recording()) continue;
    try {
      for (const std::string& index : runner.side(side).ask(protocol::kEngines, problem, "")) {
        indices.insert(to_integer(index).value());
      }
    } catch (const WorkerFailure&) {
      continue;  // the run on the heuristic's engine builds the same graph, and reports the failure
    }
  }
  return indices;
}

}  // namespace

EngineChoice engine_choice(const std::string& word) {
  const Words choices = {"heuristic", "recorded", "all"};
  const auto choice = std::find(choices.begin(), choices.end(), lower_case(word));
  if (!word.empty() && choice == choices.end()) throw Error(unknown_word("--engines", word, choices));
  return word.empty() ? EngineChoice::by_default : static_cast<EngineChoice>(choice - choices.begin());
}

Problems with_engines(const Problems& problems, EngineChoice choice, Runner& runner, Workload& workload) {
  Problems chosen;
  Usages usages;
  std::set<std::string> seen;
  for (const ProblemPointer& problem : problems) {
    const auto usage = workload.problems.find(problem->text);
    const bool is_counted = usage != workload.problems.end();
    const bool as_written = !problem->fields.has("engine") || choice == EngineChoice::recorded ||
                            (choice == EngineChoice::by_default && !is_counted);
    const ProblemPointer first = as_written ? problem : on_engine(*problem, kHeuristicEngine);
    if (is_counted) usages[first->text] += usage->second;
    if (!seen.insert(first->text).second) continue;
    chosen.push_back(first);
    if (as_written || choice != EngineChoice::all) continue;
    for (const std::int64_t index : engines_for(*first, runner))
      chosen.push_back(on_engine(*first, std::to_string(index)));
  }
  workload.problems = std::move(usages);
  return chosen;
}

}  // namespace dnnshim::harness
