#include "run/run.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/settings.h"
#include "libraries/locate.h"
#include "observe/options.h"
#include "observe/run_folder.h"
#include "run/child.h"
#include "run/closing_line.h"
#include "run/observations.h"
#include "run/preload.h"
#include "support/error.h"
#include "support/files.h"
#include "support/print.h"
#include "support/threads.h"

namespace dnnshim::harness {
namespace {

void require_ok(const Status& status) {
  if (!status.ok()) throw Error(status.message());
}

void warn_of_no_call(const std::string& program) {
  note(concat("dnnshim: warning: ", program,
              " never called dnnshim. Either it did not use cuDNN, or it has cuDNN ",
              "linked statically, calls it by its full path, or uses another major version than 9. ",
              "Only a program that loads libcudnn.so.9 by that name can be served."));
}

// The program and its arguments as they were typed: CLI11 would take an argument such as [1,2] for a list.
Words command_as_typed() {
  const std::string line = read_file("/proc/self/cmdline");
  const std::vector<std::string_view> words = split_at('\0', line);
  const auto end = words.end() - 1;
  const Words typed(std::find(words.begin() + 1, end, "run") + 1, end);
  return {typed.begin() + static_cast<std::ptrdiff_t>(start_of_command(typed)), typed.end()};
}

int run_and_report(const RunOptions& options) {
  const Words command = command_as_typed();
  if (command.empty()) throw Error("there is no program to run; give it after --");
  for (const auto& [name, value] : options.variables) setenv(name.c_str(), value.c_str(), 1);
  Settings settings;
  observe::Options observed;
  require_ok(read_settings(settings));
  require_ok(observe::read_options(observed));
  if (options.variables.contains(observe::kRecordInputsVariable) &&
      !observed.wants(observe::Output::record)) {
    throw Error("--record-inputs needs --record FILE");
  }
  if (options.variables.contains(observe::kStopVariable) && !observed.wants(observe::Output::watch))
    throw Error("--stop needs --watch");

  const std::string& program = command.front();
  const std::string program_path = find_program(program);
  const std::string shim = shim_library();
  if (const std::string& real = settings.forwarding.library; !real.empty()) {
    setenv("DNNSHIM_CUDNN", real_cudnn_at(real).c_str(), 1);
  }
  if (settings.forwarding.why_off == nullptr) warn_of_hidden_functions(shim, program_path);
  check_outputs(observed);

  RunFolder folder;
  setenv(observe::kRunFolderVariable, folder.path().c_str(), 1);
  arrange_preload(shim, folder.path());
  Observations observations(observed, folder);
  // A log or a pipe gets only the program's own output, and warnings.
  const bool counts_calls = !options.quiet && isatty(STDERR_FILENO) != 0 && folder.ask_for_call_counts();
  const double start = seconds_now();
  const int wait_status = run_child(command, [&folder] { folder.tell_news(false); });
  observations.merge_and_report(1e6 * (seconds_now() - start));
  folder.tell_news(has_failed(wait_status));
  if (!folder.has_callers()) {
    if (!options.quiet && !folder.path().empty()) warn_of_no_call(program);
  } else if (counts_calls) {
    note(closing_line(folder.call_counts(), settings.forwarding, folder.lacks_kernels()));
  }
  return wait_status;
}

}  // namespace

std::size_t start_of_command(const Words& words) {
  bool may_be_value = false;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    if (word == "--") return at + 1;
    if (!word.starts_with("--") && !may_be_value) return at;
    may_be_value = word.starts_with("--") && !contains(word, "=") && !is_among(word, {"--quiet", "--stop"});
  }
  return words.size();
}

int run_program(const RunOptions& options) { return end_like_child(run_and_report(options)); }

}  // namespace dnnshim::harness
