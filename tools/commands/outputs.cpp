#include <functional>

#include "commands/commands.h"
#include "reports/formats.h"
#include "reports/progress.h"

namespace dnnshim::harness {

void check_outputs(Words paths, const Words& inputs) {
  std::erase(paths, "");
  Words taken;
  for (const std::string& input : inputs) {
    if (is_file(input)) taken.push_back(real_path(input));
  }
  for (const std::string& path : paths) {
    check_writable(path);
    if (is_among(real_path(path), taken))
      throw Error(path, " would be overwritten, and this command already uses it");
    taken.push_back(real_path(path));
  }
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

ExitStatus merge(const Words& reports, const Outputs& outputs) {
  check_outputs({outputs.json, outputs.junit, outputs.html}, reports);
  std::vector<Report> parts;
  for (const std::string& path : reports) parts.push_back(parse_report(read_file(path), path));
  const Report whole = merge_reports(parts);
  catch_interrupts();  // so that no draft is left behind
  return publish(whole, outputs);
}

}  // namespace dnnshim::harness
