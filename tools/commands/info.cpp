#include <set>

#include "commands/commands.h"
#include "libraries/locate.h"
#include "problems/suite.h"
#include "support/print.h"
#include "worker/device.h"

namespace dnnshim::harness {
namespace {

// The loader's choice for a program that has no search path of its own beats a library's neighbours, so
// sub-libraries on LD_LIBRARY_PATH can end up under another version's libcudnn.so.9.
std::string sub_libraries_in_the_way(const std::string& library) {
  for (const std::string& folder : split(read_variable("LD_LIBRARY_PATH"), ":")) {
    const std::string graph = folder + "/libcudnn_graph.so.9";
    if (is_file(graph))
      return real_path(graph) == real_path(folder_of(library) + "/libcudnn_graph.so.9") ? "" : folder;
  }
  return {};
}

std::string describe(const std::string& library, std::set<std::string>& versions, Words& warnings) {
  try {
    const Identity identity = identify(library);
    if (identity.is_shim) return concat("dnnshim as ", identity.version_text(), "  ", library);
    versions.insert(identity.version_text());
    if (const Words foreign = identity.foreign_files(); !foreign.empty()) {
      warnings.push_back(concat(library, " lacks sub-libraries of its own, and loads ", join(foreign, ", ")));
    } else if (const std::string folder = sub_libraries_in_the_way(library); !folder.empty()) {
      warnings.push_back(concat("a program that loads ", library, " may get the sub-libraries of ", folder,
                                ", which is on LD_LIBRARY_PATH"));
    }
    return concat(identity.name(), "  ", library);
  } catch (const Error& error) {
    return concat("unusable: ", contains(error.what(), library) ? "" : library + ": ", error.what());
  }
}

}  // namespace

ExitStatus info() {
  Words lines = {"dnnshim " DNNSHIM_VERSION, "GPUs:"};
  const GpuList gpus = list_gpus();
  for (const std::string& gpu : gpus.descriptions) lines.push_back("  " + gpu);
  if (gpus.descriptions.empty()) lines.push_back("  none: " + gpus.why_none);

  lines.emplace_back("Libraries:");
  Words libraries = installed_libraries();
  Words warnings;
  try {
    if (!is_among(shim_library(), libraries)) libraries.push_back(shim_library());
  } catch (const Error& error) {
    warnings.emplace_back(error.what());
  }
  std::set<std::string> versions;
  for (const std::string& library : libraries) lines.push_back("  " + describe(library, versions, warnings));
  lines.push_back("Suites: " + join(built_in_suites(), ", "));

  if (versions.size() > 1) {
    warnings.push_back(concat("cuDNN ", join({versions.begin(), versions.end()}, " and "),
                              " are all within reach. A process that mixes their sub-libraries may crash or "
                              "compute wrong values."));
  }
  for (const std::string& warning : warnings) lines.push_back("warning: " + warning);
  print(join(lines, "\n") + "\n");
  return kSame;
}

}  // namespace dnnshim::harness
