#include "problems/parse.h"

#include <algorithm>

#include "problems/edges.h"
#include "support/error.h"

namespace dnnshim::harness {
namespace {

constexpr std::size_t kMostProblems = 1'000'000;
constexpr std::string_view kEdges = "edges";
constexpr std::int64_t kEdgeSearchElements = 1 << 22;

// Takes out the spaces that do not separate fields, as in `dims = 1, 10, 1, 1`.
std::string tighten(std::string_view line) {
  std::string text = join(split(replace_all(lower_case(line), "\u00d7", "x"), " \t\r\n\"'"), " ");
  for (const std::string mark : {"=", ",", "*", "}", ")", "]"}) text = replace_all(text, " " + mark, mark);
  for (const std::string mark : {"=", ",", "*", "{", "(", "["}) text = replace_all(text, mark + " ", mark);
  return replace_all(text, " x ", "x");
}

// a{b,c}d{e,f} gives abde, abdf, acde and acdf.
Words expand_braces(const std::string& value) {
  const std::size_t open = value.find('{');
  const std::size_t close = value.find('}');
  if (open == std::string::npos && close == std::string::npos) return {value};
  if (close == std::string::npos || close < open || value.find('{', open + 1) < close) {
    throw Error("the braces in '", value, "' do not pair up; write a list as {a,b,c}");
  }
  const Words items = split(value.substr(open + 1, close - open - 1), ",");
  const Words tails = expand_braces(value.substr(close + 1));
  if (items.empty()) throw Error("the list in '", value, "' is empty");
  if (items.size() * tails.size() > kMostProblems) throw Error("'", value, "' expands too far");
  Words values;
  for (const std::string& item : items) {
    for (const std::string& tail : tails) values.push_back(concat(value.substr(0, open), item, tail));
  }
  return values;
}

Words values_of(const Key& key, const std::string& text) {
  const bool bare_list = key.kind == Key::Kind::word && !contains(text, "{");
  Words values = bare_list ? split(text, ",") : expand_braces(text);
  if (text.empty() || values.empty()) throw Error(key.name, " has no value");
  for (std::string& value : values) {
    if (key.kind != Key::Kind::dims || !contains(value, kEdges)) value = canonical_value(key, value);
  }
  return values;
}

const Key& key_named(const Operation& operation, const std::string& name) {
  Words names;
  for (const Key& key : operation.keys) {
    if (key.name == usual_spelling(name)) return key;
    names.push_back(key.name);
  }
  throw Error(unknown_word(concat("key of ", operation.name), name, names));
}

void add_problems(const Operation& operation, Fields fields, Problems& problems) {
  const std::string dims = fields["dims"];
  if (!contains(dims, kEdges)) return problems.push_back(make_problem(fields));

  const auto with_size = [&](std::int64_t size) {
    const std::string sized = replace_all(dims, kEdges, std::to_string(size));
    fields.values["dims"] = canonical_value(key_named(operation, "dims"), sized);
    return make_problem(fields);
  };
  const auto plan_of = [&](std::int64_t size) { return with_size(size)->plan(); };
  for (const std::int64_t size : plan_edges(plan_of, 1, kEdgeSearchElements / with_size(1)->elements())) {
    problems.push_back(with_size(size));
  }
}

}  // namespace

Problems parse_problems(std::string_view line) {
  const Words words = split(tighten(line), " ");
  if (words.empty()) throw Error("the problem is empty");
  const Operation& operation = operation_named(usual_spelling(words.front()));

  std::vector<Fields> combinations = {default_fields(operation)};
  Words given;
  for (auto word = words.begin() + 1; word != words.end(); ++word) {
    const std::size_t equals = word->find('=');
    if (equals == std::string::npos) throw Error("'", *word, "' is not of the form key=value");
    const Key& key = key_named(operation, word->substr(0, equals));
    if (is_among(key.name, given)) throw Error(key.name, " is given twice; a list is written '{a,b}'");
    given.push_back(key.name);

    const Words values = values_of(key, word->substr(equals + 1));
    if (combinations.size() * values.size() > kMostProblems) {
      throw Error("the lists expand to more than ", kMostProblems, " problems");
    }
    std::vector<Fields> longer;
    for (const Fields& fields : combinations) {
      for (const std::string& value : values) longer.emplace_back(fields).values[key.name] = value;
    }
    combinations = std::move(longer);
  }

  Problems problems;
  for (const Fields& fields : combinations) add_problems(operation, fields, problems);
  return problems;
}

ProblemPointer parse_problem(std::string_view line) {
  const Problems problems = parse_problems(line);
  if (problems.size() != 1) throw Error("'", line, "' stands for ", problems.size(), " problems; give one");
  return problems.front();
}

}  // namespace dnnshim::harness
