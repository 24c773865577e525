#include <functional>

#include "commands/commands.h"
#include "reports/formats.h"
#include "support/print.h"
#include "support/threads.h"

namespace dnnshim::harness {

std::vector<OutputFile> files_of(const Outputs& outputs) {
  return {{outputs.json, is_json_report}, {outputs.junit, is_junit_report}, {outputs.html, is_html_report}};
}

void check_outputs(const std::vector<OutputFile>& files, const Words& inputs) {
  Words taken;
  for (const std::string& input : inputs) {
    if (is_file(input)) taken.push_back(real_path(input));
  }
  for (const auto& [path, is_earlier_output] : files) {
    if (path.empty()) continue;
    if (!is_stream(path) && is_among(written_path(path), taken))
      throw Error(path, " would be overwritten, and this command already uses it");
    check_replaceable(path, is_earlier_output);
    taken.push_back(written_path(path));
  }
}

void say_written(const std::string& path, const std::string& line) {
  if (is_stream(path)) return note(line);
  print(line + "\n");
}

ExitStatus publish(const Report& report, const Outputs& outputs) {
  ExitStatus status = conclude(report).status;
  // Files first, and each on its own: a closed pipe or one full disk must not cost the others.
  for (const auto& [path, format] :
       {std::pair{outputs.json, &write_json}, std::pair{outputs.junit, &write_junit},
        std::pair{outputs.html, &write_html}}) {
    try {
      if (!path.empty()) write_file(path, std::bind_front(format, std::cref(report)));
    } catch (const Error& error) {
      note(concat("dnnshim: ", error.what()));
      status = kCouldNotRun;
    }
  }
  write_summary(report, outputs.verbose, print);
  return status;
}

ExitStatus merge(const MergeOptions& options) {
  const Outputs& outputs = options.outputs;
  check_outputs(files_of(outputs), options.reports);
  // `merge --json part-*.json` takes the first part for the output.
  check_outputs({{outputs.json,
                  [&](std::string_view start) {
                    if (!is_shard_report(start)) return true;
                    throw Error(
                        outputs.json,
                        " is the report of a shard, and would be overwritten; give --json another path");
                  }}},
                {});
  std::vector<Report> parts;
  for (const std::string& path : options.reports) parts.push_back(parse_report(open_file(path), path));
  const Report whole = merge_reports(parts);
  catch_interrupts();  // so that no draft is left behind
  return publish(whole, outputs);
}

}  // namespace dnnshim::harness
