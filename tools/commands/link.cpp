#include "commands/link.h"

#include "libraries/locate.h"
#include "libraries/python_environment.h"
#include "support/error.h"
#include "support/files.h"
#include "support/print.h"

namespace dnnshim::harness {

ExitStatus link_environment(const LinkOptions& options) {
  const PythonEnvironment environment(options.environment);
  const std::string folder = own_prefix() + "/lib/sub-libraries";
  Words libraries = paths_matching(folder, "libcudnn_*.so.9");
  if (libraries.empty())
    throw Error("dnnshim's sub-libraries are not in ", folder, "; build or install it again");
  // The large file goes first, so that a full disk leaves an earlier link whole.
  libraries.insert(libraries.begin(), shim_library());
  environment.link(libraries);

  print(concat("Linked: dnnshim " DNNSHIM_VERSION " is the cuDNN in ", environment.library_folder(), "\n",
               "Link again after you upgrade dnnshim, or if pip brings NVIDIA's wheel back.\n"));
  if (!DNNSHIM_HAS_CUDA)
    note("dnnshim: warning: this build has no CUDA, so nothing that needs cuDNN will run on a GPU");
  for (const std::string& caveat : environment.caveats()) note("dnnshim: warning: " + caveat);
  return kSame;
}

ExitStatus unlink_environment(const LinkOptions& options) {
  const PythonEnvironment environment(options.environment);
  const std::string& folder = environment.library_folder();
  const std::size_t removed = environment.unlink();
  if (removed == 0) {
    print(concat("Not linked: no file in ", folder, " is dnnshim's\n"));
    return kSame;
  }
  print(concat("Unlinked: removed ", removed, removed == 1 ? " file" : " files", " from ", folder, "\n"));
  if (!is_file(folder + "/libcudnn.so.9"))
    print("To get NVIDIA's cuDNN back, repeat the `pip install` of your framework.\n");
  return kSame;
}

}  // namespace dnnshim::harness
