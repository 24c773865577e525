#include <algorithm>

#include "commands/commands.h"
#include "commands/hints.h"
#include "problems/parse.h"
#include "problems/suite.h"
#include "support/print.h"

namespace dnnshim::harness {
namespace {

// Every word of the filter must be there. A `key=value` is read as in a problem, and matches the whole value.
bool passes(const Problem& problem, const std::string& filter) {
  const Words words = split(lower_case(filter), " \t");
  return std::all_of(words.begin(), words.end(), [&](const std::string& word) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos)
      return contains(problem.text, word) || contains(problem.text, usual_spelling(word));
    for (const Key& key : operation_named(problem.fields.operation).keys) {
      if (key.name != usual_spelling(word.substr(0, equals))) continue;
      return problem.fields[key.name] == canonical_value(key, word.substr(equals + 1));
    }
    return contains(problem.text, word);
  });
}

// The same for a call that cannot be replayed, whose keys are unknown.
bool holds_words(const std::string& text, const std::string& filter) {
  return std::ranges::all_of(split(lower_case(filter), " \t"), [&](const std::string& word) {
    Words parts = split(word, "=");
    for (std::string& part : parts) part = usual_spelling(part);
    return contains(text, word) || contains(text, join(parts, "="));
  });
}

bool is_wanted(const Problem& problem, const Words& filters) {
  return filters.empty() ||
         std::ranges::any_of(filters, [&](const std::string& filter) { return passes(problem, filter); });
}

}  // namespace

Words regroup_problems(const Words& arguments) {
  Words problems;
  for (const std::string& argument : arguments) {
    const bool is_field = contains(argument.substr(0, argument.find(' ')), "=");
    if (is_field && !problems.empty()) {
      problems.back() += " " + argument;
    } else {
      problems.push_back(argument);
    }
  }
  return problems;
}

SpooledSet listed_problems(const Selection& selection, const std::string& fallback, Workload* workload) {
  SpooledSet all;
  const ProblemVisitor add = [&](const ProblemPointer& problem) { all.insert(problem->text); };
  for (const std::string& suite : selection.suites) {
    check_suite_exists(suite);
    const Spool contents = open_suite(suite);
    parse_suite(contents, suite, add);
    if (workload != nullptr) add_workload(contents, suite, *workload);
  }
  for (const std::string& text : regroup_problems(selection.problems)) {
    if (is_file(text) || is_among(text, built_in_suites()) ||
        (text.ends_with(".suite") && !contains(text, " ")))
      throw Error(text, " is not a problem; write --suite ", text);
    parse_problems(text, add);
  }
  if (selection.suites.empty() && selection.problems.empty() && selection.random == 0)
    load_suite(fallback, add);
  if (selection.filters.empty()) return all;

  // Afterwards, so that a mistake in a filter is not laid to a line of a suite.
  SpooledSet wanted;
  for (const std::string& text : all) {
    if (is_wanted(*problem_from(text), selection.filters)) wanted.insert(text);
  }
  return wanted;
}

SpooledSet with_random_problems(const SpooledSet& listed, const Selection& selection) {
  SpooledSet problems;
  for (const std::string& text : listed) problems.insert(text);
  random_problems(selection.random, selection.seed, selection.max_elements, selection.families,
                  [&](const ProblemPointer& problem) {
                    if (is_wanted(*problem, selection.filters)) problems.insert(problem->text);
                  });
  if (problems.empty())
    throw Error("no problem", selection.filters.empty() ? "" : " matches --filter ",
                join(selection.filters, " or "));
  return problems;
}

SpooledSet select_problems(const Selection& selection, const std::string& fallback, Workload* workload) {
  return with_random_problems(listed_problems(selection, fallback, workload), selection);
}

Usage filtered_out(const Workload& workload, const Words& filters) {
  Usage usage;
  if (filters.empty()) return usage;
  workload.problems.for_each([&](const std::string& text, const Usage& calls) {
    if (!is_wanted(*problem_from(text), filters)) usage += calls;
  });
  workload.unreplayable.for_each([&](const std::string& text, const Usage& calls) {
    if (std::ranges::none_of(filters, std::bind_front(holds_words, text))) usage += calls;
  });
  return usage;
}

ExitStatus list(const Selection& selection) {
  for (const std::string& text : select_problems(selection, "softmax"))
    print(concat(text, "  # ", problem_from(text)->plan(), "\n"));
  return kSame;
}

}  // namespace dnnshim::harness
