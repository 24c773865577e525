#include <algorithm>
#include <set>

#include "commands/commands.h"
#include "problems/parse.h"
#include "problems/suite.h"
#include "reports/progress.h"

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

Problems select_problems(const Selection& selection, const std::string& fallback) {
  Problems problems;
  std::set<std::string_view> seen;
  const auto add = [&](const Problems& more) {
    for (const ProblemPointer& problem : more) {
      const auto lets_through = [&](const std::string& filter) { return passes(*problem, filter); };
      const bool wanted = selection.filters.empty() ||
                          std::any_of(selection.filters.begin(), selection.filters.end(), lets_through);
      if (wanted && seen.insert(problem->text).second) problems.push_back(problem);
    }
  };
  for (const std::string& suite : selection.suites) add(load_suite(suite));
  for (const std::string& text : regroup_problems(selection.problems)) {
    if (is_file(text) || is_among(text, built_in_suites()))
      throw Error(text, " is not a problem; write --suite ", text);
    add(parse_problems(text));
  }
  add(random_problems(selection.random, selection.seed, selection.max_elements, selection.families));
  if (selection.suites.empty() && selection.problems.empty() && selection.random == 0)
    add(load_suite(fallback));
  if (problems.empty())
    throw Error("no problem", selection.filters.empty() ? "" : " matches --filter ",
                join(selection.filters, " or "));
  return problems;
}

ExitStatus list(const Selection& selection) {
  std::string text;
  for (const ProblemPointer& problem : select_problems(selection, "softmax")) {
    text += concat(problem->text, "  # ", problem->plan(), "\n");
  }
  print(text);
  return kSame;
}

}  // namespace dnnshim::harness
