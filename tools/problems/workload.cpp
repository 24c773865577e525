#include "problems/workload.h"

#include <cmath>

#include "problems/parse.h"
#include "problems/suite.h"
#include "problems/text_file.h"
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

void Workload::add_calls(const std::string& problem, Usage usage) {
  usage += problems.find(problem).value_or(Usage());
  problems.set(problem, usage);
}

bool starts_a_workload(const Spool& contents, const std::string& file_name) {
  Words words;
  for_each_plain_line(Spool(contents.read(0, 128)), file_name,
                      [&](const std::string& line, std::size_t number) {
                        if (number == 1) words = split(lower_case(line), " \t#");
                      });
  if (words.size() < 3 || words[0] != "dnnshim" || (words[1] != "workload" && words[1] != "trace") ||
      !to_integer(words[2]))
    return false;
  if (words[2] == kVersion) return true;
  throw Error(file_name, " is a ", words[1], " of version ", words[2], ", and this dnnshim reads version ",
              kVersion);
}

void add_workload(const Spool& contents, const std::string& file_name, Workload& workload) {
  if (!starts_a_workload(contents, file_name)) return;
  SpooledMap<Words> parsed;  // a trace repeats its lines
  std::int64_t calls_left = kMostCalls;
  const auto count = [&](const std::string& operation, const Usage& usage) {
    if ((calls_left -= usage.calls) < 0) throw Error("the calls add up to more than ", kMostCalls);
    workload.operations[operation] += usage;
  };
  const auto read = [&](std::string line) {
    const bool is_replayable = !line.starts_with(kNotReplayable);
    if (!is_replayable) line = trim(line.substr(kNotReplayable.size()));
    const std::size_t note = std::min(line.find('#'), line.size());
    if (note == 0) return;
    const Usage usage = usage_in(line.substr(note));
    line.resize(note);
    if (!is_replayable) return count(split(line, " \t").front(), usage);
    Words problems = parsed.find(line).value_or(Words());
    if (problems.empty()) {
      parse_problems(line, [&](const ProblemPointer& problem) { problems.push_back(problem->text); });
      parsed.set(line, problems);
    }
    for (const std::string& problem : problems) {
      count(operation_of(problem)->name, usage);
      workload.add_calls(problem, usage);
    }
  };
  for_each_plain_line(contents, file_name, [&](const std::string& line, std::size_t number) {
    at_line(file_name, number, [&] { read(trim(line)); });
  });
}

Workload read_workloads(const Words& suites) {
  Workload workload;
  for (const std::string& suite : suites) {
    if (is_file(suite) && !is_among(lower_case(suite), built_in_suites()))
      add_workload(open_file(suite), suite, workload);
  }
  return workload;
}

}  // namespace dnnshim::harness
