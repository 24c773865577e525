#include <fcntl.h>

#include <CLI/CLI.hpp>
#include <cstring>
#include <sstream>

#include "commands/commands.h"
#include "commands/hints.h"
#include "commands/link.h"
#include "libraries/locate.h"
#include "observe/options.h"
#include "run/run.h"
#include "support/print.h"
#include "support/threads.h"
#include "worker/protocol.h"

namespace dnnshim::harness {
namespace {

constexpr const char* kUses =
    "An open libcudnn.so.9, with three uses:\n"
    "  run a program on it, in place of cuDNN    dnnshim run -- python train.py\n"
    "  see its cuDNN calls: NaNs, time           dnnshim run --watch --stop -- python train.py\n"
    "                                            dnnshim run --profile -- python train.py\n"
    "  compare two cuDNNs: results, speed        dnnshim diff --baseline OLD --candidate NEW\n"
    "`dnnshim help COMMAND` lists a command's options.\n";

constexpr const char* kSides =
    "A SIDE is a library file, a folder, a Python environment, a recording, or one of:\n"
    "  shim      dnnshim's own library (shim-cpu: its CPU backend)\n"
    "  cudnn     DNNSHIM_CUDNN, else the newest cuDNN 9 that `dnnshim info` finds\n"
    "  recorded  the built-in recording of real cuDNN\n"
    "A PROBLEM looks like 'softmax_forward algo=fast type=f32 dims=1x10x1x1 data=overflow'.\n"
    "Exit status: 0 same or done, 1 differences, 2 could not run.";

void add_text(CLI::App& command, const char* name, std::string& value, const char* kind, const char* help) {
  command.add_option(name, value, help)->type_name(kind);
}

template <class Number, class Limit>
CLI::Option* add_number(CLI::App& command, const char* name, Number& value, Limit least, Limit most,
                        const char* help) {
  return command.add_option(name, value, help)->check(CLI::Range(least, most));
}

// Each use of the option takes one word, so that problems may follow it.
CLI::Option* add_list(CLI::App& command, const char* name, Words& values, const std::string& help) {
  return command.add_option(name, values, help)->allow_extra_args(false);
}

void add_options(CLI::App& command, Selection& selection) {
  command.add_option("PROBLEM", selection.problems, "Problem strings");
  add_list(command, "--suite", selection.suites, "A built-in suite or a file; may be repeated")
      ->type_name("NAME|FILE");
  add_list(command, "--filter", selection.filters,
           "Only problems that hold these words; repeat it for alternatives");
  CLI::Option* random =
      add_number(command, "--random", selection.random, 1, 10'000'000, "Draw this many problems");
  add_list(command, "--family", selection.families,
           "Of --random: " + join(random_families(), ", ") + " (default: all)")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->needs(random);
  command.add_option("--seed", selection.seed, "Of --random")->needs(random)->capture_default_str();
  add_number(command, "--max-elements", selection.max_elements, 1, 10'000'000, "Of --random")
      ->needs(random)
      ->capture_default_str();
}

void add_engines(CLI::App& command, std::string& choice) {
  add_text(command, "--engines", choice, "WHICH",
           "heuristic (a workload's default), recorded, or all in turn");
}

void add_options(CLI::App& command, RunnerOptions& runner) {
  add_number(command, "--timeout", runner.timeout_seconds, 0.01, 1e6,
             "Seconds for a problem, and as many again for each GiB of it")
      ->capture_default_str();
  add_number(command, "--threads", runner.threads, 1, 1024,
             "For making data and judging (default: all cores)");
  add_number(command, "--memory", runner.memory_mib, 1, 1 << 24,
             "MiB of host memory for tensors; bigger problems go in pieces")
      ->capture_default_str();
}

void add_options(CLI::App& command, Outputs& outputs) {
  add_text(command, "--json", outputs.json, "FILE", "Write the report as JSON");
  add_text(command, "--junit", outputs.junit, "FILE", "Write the report as JUnit XML");
  add_text(command, "--html", outputs.html, "FILE", "Write the report as one offline page");
  command.add_flag("-v,--verbose", outputs.verbose, "Print every verdict and every finding");
}

void add_options(CLI::App& command, DiffOptions& options) {
  add_text(command, "--baseline", options.baseline, "SIDE",
           "What you have (default: cudnn, or without a GPU, recorded)");
  add_text(command, "--candidate", options.candidate, "SIDE", "What you would move to (default: shim)");
  add_options(command, options.selection);
  command.add_flag("--strict", options.strict, "Fail on any changed bit");
  CLI::Option* timing = command.add_flag("--timing", options.timing,
                                         "Time both sides too, and fail on a slowdown or a grown workspace");
  add_number(
      command, "--max-slowdown", options.max_slowdown, -99.0, 1e6,
      "Judge a workload's total time, not each problem's: fail if it grows by more than this percentage")
      ->needs(timing);
  add_engines(command, options.engines);
  command.add_flag("--shrink", options.shrink, "Cut a finding of each kind down to a small problem");
  add_text(command, "--accepted", options.accepted, "FILE", "Findings that do not fail the run");
  add_text(command, "--write-accepted", options.write_accepted, "FILE",
           "Bring a file for --accepted up to date with this run's findings");
  add_number(command, "--min-coverage", options.min_coverage, 0.0, 100.0,
             "Exit 2 if less than this percentage of the problems, or of a workload, was compared")
      ->capture_default_str();
  add_text(command, "--shard", options.shard, "I/N", "Run part I of N, counting from 1");
  add_options(command, options.outputs);
  add_options(command, options.runner);
}

void add_options(CLI::App& command, RecordOptions& options) {
  command.add_option("SIDE", options.side, "The library")->required();
  command.add_option("-o,--output", options.output, "The recording")->type_name("FILE")->required();
  add_options(command, options.selection);
  add_engines(command, options.engines);
  add_options(command, options.runner);
}

void add_options(CLI::App& command, BenchOptions& options) {
  add_text(command, "--baseline", options.baseline, "SIDE", "The library to beat (default: cudnn)");
  add_text(command, "--candidate", options.candidate, "SIDE", "The library to time (default: shim)");
  add_options(command, options.selection);
  add_engines(command, options.engines);
  add_text(command, "--json", options.json, "FILE", "Write every round's times as JSON");
  add_text(command, "--markdown", options.markdown, "FILE", "Write the table to a file too");
  add_options(command, options.runner);
}

void add_options(CLI::App& command, BisectOptions& options) {
  command.add_option("SIDES_AND_PROBLEM", options.arguments, "The sides, oldest first, then one problem")
      ->required();
  command.add_flag("--strict", options.strict, "Any changed bit is a difference");
  add_options(command, options.runner);
}

void add_options(CLI::App& command, MergeOptions& options) {
  command.add_option("REPORT", options.reports, "Files from `diff --json`")->required();
  add_options(command, options.outputs);
}

void add_options(CLI::App& command, SummaryOptions& options) {
  command.add_option("FILE", options.paths, "From `run --profile` or `run --record`, of any processes")
      ->required();
}

void add_options(CLI::App& command, ReproOptions& options) {
  command.add_option("PROBLEM", options.problem, "One problem")->required();
  add_text(command, "-o,--output", options.output, "FILE", "Where to write it (default: repro.cu)");
}

void add_options(CLI::App& command, LinkOptions& options) {
  command.add_option("ENV", options.environment, "A venv, a conda environment or a site-packages")
      ->required();
}

void add_options(CLI::App& command, RunOptions& options) {
  const auto add = [&](const char* flag, const char* variable, const char* kind, const std::string& help) {
    const auto set = [&options, variable](const CLI::results_t& values) {
      options.variables[variable] = values.empty() || values.back().empty() ? "on" : values.back();
      return true;
    };
    return command.add_option(flag, set, concat(help, " [", variable, "]"))->type_name(kind);
  };
  const auto add_output = [&](const char* flag, observe::Output output, const char* help) {
    const observe::Format& format = observe::format_of(output);
    add(flag, format.variable, "[FILE]", concat(help, " (default: ", format.default_path, ")"))
        ->expected(0, 1);
  };
  add("--forward", "DNNSHIM_FORWARD", "WHAT", "auto, off, all, or the operations to leave to the real cuDNN");
  add("--cudnn", "DNNSHIM_CUDNN", "PATH", "The real cuDNN (default: the one that the program would load)");
  add_output("--trace", observe::Output::trace, "Write a line for each compute call; - is standard error");
  add_output("--profile", observe::Output::profile, "Time the calls, and write a timeline to FILE.json");
  add_output("--watch", observe::Output::watch, "Name the calls that make NaN or infinity, and save them");
  command.add_flag_callback(
      "--stop", [&options] { options.variables[observe::kStopVariable] = "on"; },
      concat("With --watch, stop at the first call that makes a NaN [", observe::kStopVariable, "]"));
  add_output("--record", observe::Output::record, "Save the distinct problems as a suite, with their counts");
  add("--record-inputs", observe::kRecordInputsVariable, "SIZE",
      "Save their inputs too, up to this size: 500M");
  add("--file-cap", observe::kFileCapVariable, "SIZE",
      "The most that a process writes to a file (default: 256M)");
  command.add_flag("--quiet", options.quiet, "Leave out the last line, which says who served the calls");
  command.add_option("PROGRAM", options.parsed_command, "The program and its arguments, after --")
      ->required();
  command.positionals_at_end();
  command.footer(
      "Example: dnnshim run --profile -- python train.py\nExit status: the program's, or 2 if it could not "
      "run.");
}

// Else the next file to be opened would take the number, and all that is printed.
void hold_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_PATH | O_CLOEXEC);
  }
}

int run(int argc, char** argv) {
  CLI::App app(kUses, "dnnshim");
  app.set_version_flag("--version", "dnnshim " DNNSHIM_VERSION);
  app.add_flag_callback(
      "--prefix", [] { throw CLI::CallForVersion(own_prefix(), 0); },
      "Print the folder that holds dnnshim's lib and, once installed, include");
  app.footer(kSides);
  app.require_subcommand(0, 1);
  Words names;
  std::function<int()> chosen;
  const auto add = [&]<class Options, class Status>(const char* name, Status (*command)(const Options&),
                                                    const char* purpose) {
    const auto options = std::make_shared<Options>();
    CLI::App& subcommand = *app.add_subcommand(names.emplace_back(name), purpose);
    add_options(subcommand, *options);
    subcommand.callback([&chosen, command, options] { chosen = [=] { return command(*options); }; });
  };
  add("run", run_program, "Run a program on dnnshim, and see its cuDNN calls");
  add("link", link_environment, "Put dnnshim in place of NVIDIA's cuDNN wheel in a Python environment");
  add("unlink", unlink_environment, "Undo `link`");
  add("summary", summary, "Print the tables of profiles or recorded workloads");
  add("diff", diff, "Compare two libraries, and say which is wrong");
  add("bench", bench, "Time two libraries, on a suite or on a program's recorded calls");
  add("record", record, "Save one library's results, to compare later or elsewhere");
  add("bisect", bisect, "Name the first of several versions that differs on a problem");
  add("repro", repro, "Write a problem as one CUDA file, for a bug report");
  add("merge", merge, "Join the reports of shards");
  add("list", list, "Print the problems that a suite or a list stands for");
  app.add_subcommand(names.emplace_back("info"), "List the GPUs and every cuDNN within reach")
      ->callback([&chosen] { chosen = info; });
  Words words(argv + 1, argv + argc);
  if (!words.empty() && words.front() == "help")
    words = words.size() > 1 && words[1] != "help" ? Words{words[1], "--help"} : Words{"--help"};
  check_command_line(words, names);
  try {
    app.parse(Words(words.rbegin(), words.rend()));  // as CLI11 wants them
  } catch (const CLI::ParseError& error) {
    std::ostringstream text;
    const int status = app.exit(error, text);
    print(text.str());
    return status == 0 ? kSame : kCouldNotRun;
  }
  if (chosen) return chosen();
  note(app.help());
  return kCouldNotRun;
}

}  // namespace
}  // namespace dnnshim::harness

int main(int argc, char** argv) {
  using namespace dnnshim::harness;
  survive_file_size_limit();
  if (argc == 2 && std::string_view(argv[1]) == protocol::kWorkerArgument) protocol::serve();
  try {
    hold_closed_streams();
    const int status = run(argc, argv);
    if (print_error != 0) throw Error("cannot write standard output: ", std::strerror(print_error));
    return status;
  } catch (const std::exception& error) {
    note(std::string("dnnshim: ") + error.what());
    return kCouldNotRun;
  }
}
