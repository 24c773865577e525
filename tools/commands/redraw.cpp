#include <algorithm>
#include <set>

#include "commands/commands.h"

namespace dnnshim::harness {
namespace {

using Families = std::set<std::string>;
using RecordedProblems = std::vector<const SpooledSet*>;

Families families_lacking(const RecordedProblems& recordings) {
  Families lacking;
  for (const SpooledSet* recorded : recordings) {
    Families held;
    for (const std::string& problem : *recorded) held.insert(operation_of(problem)->family);
    for (const std::string& family : random_families()) {
      if (!held.contains(family)) lacking.insert(family);
    }
  }
  return lacking;
}

// Those of which no draw was recorded, though another family's was. They came from a suite.
Families families_only_listed(const RecordedProblems& recordings, const SpooledSet& problems,
                              std::size_t first_drawn) {
  Families drawn;
  Families matched;
  for (std::size_t place = first_drawn; place < problems.size(); ++place) {
    const std::string problem = problems[place];
    const auto holds_it = [&](const SpooledSet* recorded) { return recorded->place_of(problem).has_value(); };
    drawn.insert(operation_of(problem)->family);
    if (std::ranges::all_of(recordings, holds_it)) matched.insert(operation_of(problem)->family);
  }
  std::erase_if(drawn,
                [&](const std::string& family) { return matched.empty() || matched.contains(family); });
  return drawn;
}

}  // namespace

// A recording may be older than a family, or than its random problems.
void redraw_for_recordings(Runner& runner, Selection selection, const SpooledSet& listed,
                           SpooledSet& problems) {
  RecordedProblems recordings;
  for (std::size_t side = 0; side < runner.side_count(); ++side) {
    if (const Recording* recording = runner.side(side).recording())
      recordings.push_back(&recording->observations.keys());
  }
  if (recordings.empty() || selection.random == 0 || !selection.families.empty()) return;

  selection.families = random_families();
  const auto draw_without = [&](const Families& unwanted) {
    if (unwanted.empty() || unwanted.size() == selection.families.size()) return;
    std::erase_if(selection.families, [&](const std::string& family) { return unwanted.contains(family); });
    problems = with_random_problems(listed, selection);
  };
  draw_without(families_lacking(recordings));
  draw_without(families_only_listed(recordings, problems, listed.size()));
}

}  // namespace dnnshim::harness
