#include "commands/commands.h"
#include "observe/formats.h"
#include "observe/tally.h"
#include "problems/text_file.h"
#include "support/print.h"

namespace dnnshim::harness {

ExitStatus summary(const SummaryOptions& options) {
  observe::Profile profile;
  for (const std::string& path : options.paths) {
    const Spool contents = open_file(path);
    if (!is_among(kind_of_run_output(contents, path), {"profile", "workload"}))
      throw Error(path, " is no profile or recording from `dnnshim run`");
    // Written out again, for the reader that the library uses too.
    std::string lines;
    for_each_plain_line(contents, path, [&](const std::string& line, std::size_t) {
      if (const std::string plain = lower_case(trim(line)); plain.starts_with(observe::kSpanMark))
        lines += plain + "\n";
    });
    for_each_call_line(contents, path, [&](const CallLine& call) {
      if (call.server.empty()) throw Error("the line does not end in a note such as '# calls=1 by=cudnn'");
      lines += concat(call.is_replayable ? "" : observe::kUnreplayable, lower_case(call.problem),
                      observe::kNoteMark,
                      observe::note_text({.problem = {},
                                          .server = call.server,
                                          .calls = call.usage.calls,
                                          .microseconds = call.usage.microseconds,
                                          .bytes = call.bytes,
                                          .trials = call.trials.calls,
                                          .trial_microseconds = call.trials.microseconds}),
                      "\n");
    });
    observe::add_to_profile(lines, profile);
  }
  print(observe::profile_text(profile, SIZE_MAX));
  return kSame;
}

}  // namespace dnnshim::harness
