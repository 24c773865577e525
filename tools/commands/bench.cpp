#include "commands/commands.h"
#include "reports/benchmark.h"
#include "reports/progress.h"
#include "runner/race.h"

namespace dnnshim::harness {

ExitStatus bench(const BenchOptions& options) {
  check_outputs({options.json, options.markdown}, options.selection.suites);
  const Problems problems = select_problems(options.selection, "softmax-bench");
  Runner runner({options.baseline, options.candidate}, options.runner);
  check_can_race(runner);

  catch_interrupts();
  Benchmark benchmark;
  try {
    Progress progress("timing", problems.size());
    for (const ProblemPointer& problem : problems) {
      try {
        benchmark.cases.push_back({problem, race(runner, *problem)});
      } catch (const WorkerFailure& failure) {
        benchmark.not_timed.push_back(concat("`", problem->text, "`: ", failure.what()));
      }
      progress.advance();
    }
  } catch (const Interrupted&) {
    benchmark.not_timed.emplace_back("the rest, after an interrupt");
  }
  benchmark.sides = runner.identities();

  const std::string table = benchmark_markdown(benchmark);
  if (!options.json.empty()) write_file(options.json, benchmark_json(benchmark));
  if (!options.markdown.empty()) write_file(options.markdown, table);
  print(table);
  return benchmark.not_timed.empty() ? kSame : kCouldNotRun;
}

}  // namespace dnnshim::harness
