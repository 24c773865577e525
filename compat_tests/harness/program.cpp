#include "harness/program.h"

#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>

#include "core/text.h"
#include "support/machine.h"

namespace dnnshim::test {

namespace fs = std::filesystem;

std::string sample(const std::string& name) { return DNNSHIM_SAMPLES "/" + name; }

Workspace::Workspace() : folder_(fs::temp_directory_path() / "dnnshim-test-XXXXXX") {
  REQUIRE(mkdtemp(folder_.data()) != nullptr);
}

Workspace::~Workspace() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

Ran Workspace::shell(const std::string& command) const {
  const std::string script =
      concat("cd ", shell_word(folder_),
             " && unset DNNSHIM_CUDNN && export LC_ALL=C.UTF-8 DNNSHIM_BACKEND=cpu PATH=",
             shell_word((build_directory() / "bin").string()),
             ":\"$PATH\" LD_LIBRARY_PATH=", shell_word((build_directory() / "lib").string()), " && (",
             command, ") >.output 2>&1");
  const int status = std::system(script.c_str());
  return {WEXITSTATUS(status), read(".output")};
}

Ran Workspace::diff_with(const std::string& fault, const std::string& arguments) const {
  return shell(
      concat("dnnshim diff --baseline ", plant("none"), " --candidate ", plant(fault), " ", arguments));
}

std::string Workspace::plant(const std::string& fault) const {
  std::string name = "libplanted_" + fault + ".so";
  fs::copy_file(build_directory() / "tests/libplanted.so", path(name), fs::copy_options::skip_existing);
  return name;
}

}  // namespace dnnshim::test
