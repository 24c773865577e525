#include "problems/workload.h"

#include <cmath>

#include "problems/parse.h"
#include "problems/suite.h"
#include "support/error.h"
#include "support/files.h"

namespace dnnshim::harness {
namespace {

constexpr std::string_view kVersion = "1";
constexpr std::string_view kNotReplayable = "#-";
constexpr std::int64_t kMostCalls = 1'000'000'000'000'000;  // of a file, so that no sum of them overflows

Usage usage_in(const std::string& note) {
  Usage usage{1, 0};
  for (const std::string& word : split(lower_case(note), " \t")) {
    const std::string value = word.substr(word.find('=') + 1);
    if (word.starts_with("calls=")) usage.calls = to_integer(value).value_or(-1);
    if (word.starts_with("gpu_us=")) usage.microseconds = to_number(value).value_or(-1);
    if (usage.calls < 0 || usage.microseconds < 0 || !std::isfinite(usage.microseconds)) {
      throw Error("'", word, "' does not hold a number of 0 or more");
    }
  }
  return usage;
}

}  // namespace

bool starts_a_workload(const std::string& contents, const std::string& file_name) {
  const std::string text = plain_text(contents.substr(0, 128), file_name);
  const Words words = split(lower_case(text.substr(0, text.find('\n'))), " \t#");
  if (words.size() < 3 || words[0] != "dnnshim" || (words[1] != "workload" && words[1] != "trace") ||
      !to_integer(words[2]))
    return false;
  if (words[2] == kVersion) return true;
  throw Error(file_name, " is a ", words[1], " of version ", words[2], ", and this dnnshim reads version ",
              kVersion);
}

void add_workload(const std::string& contents, const std::string& file_name, Workload& workload) {
  if (!starts_a_workload(contents, file_name)) return;
  const std::string text = plain_text(contents, file_name);
  std::map<std::string, Problems> parsed;  // a trace repeats its lines
  std::int64_t calls_left = kMostCalls;
  const auto count = [&](const std::string& operation, const Usage& usage) {
    if ((calls_left -= usage.calls) < 0) throw Error("the calls add up to more than ", kMostCalls);
    workload.operations[operation] += usage;
  };
  int number = 1;
  for (std::size_t first = 0; first < text.size(); ++number) {
    const std::size_t end = std::min(text.find('\n', first), text.size());
    std::string line = trim(std::string_view(text).substr(first, end - first));
    first = end + 1;
    const bool is_replayable = !line.starts_with(kNotReplayable);
    if (!is_replayable) line = trim(line.substr(kNotReplayable.size()));
    const std::size_t note = std::min(line.find('#'), line.size());
    if (note == 0) continue;
    try {
      const Usage usage = usage_in(line.substr(note));
      line.resize(note);
      if (!is_replayable) {
        count(split(line, " \t").front(), usage);
        continue;
      }
      if (!parsed.contains(line)) parsed[line] = parse_problems(line);
      for (const ProblemPointer& problem : parsed[line]) {
        count(problem->fields.operation, usage);
        workload.problems[problem->text] += usage;
      }
    } catch (const Error& error) {
      throw Error(file_name, ":", number, ": ", error.what());
    }
  }
}

Workload read_workloads(const Words& suites) {
  Workload workload;
  for (const std::string& suite : suites) {
    if (is_file(suite) && !is_among(lower_case(suite), built_in_suites()))
      add_workload(read_file(suite), suite, workload);
  }
  return workload;
}

}  // namespace dnnshim::harness
