#include "run/preload.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "libraries/elf.h"
#include "libraries/locate.h"
#include "support/error.h"
#include "support/files.h"
#include "support/print.h"

namespace dnnshim::harness {
namespace {

// Which of them the program loads is known only once it runs.
Words libraries_in_reach(const std::string& program) {
  if (const std::string chosen = read_variable("DNNSHIM_CUDNN"); !chosen.empty()) return {chosen};
  Words libraries = installed_libraries();
  try {
    const std::string own = library_in_folder(std::filesystem::absolute(program).parent_path().parent_path());
    if (!is_among(own, libraries)) libraries.push_back(own);
  } catch (const Error&) {
    // Most programs have no cuDNN in their prefix.
  }
  return libraries;
}

Words hidden_functions(const LibraryFile& ours, const std::string& path) {
  Words hidden;
  try {
    const LibraryFile real = read_library_file(path);
    if (real.is_shim || real.soname != ours.soname) return {};
    std::ranges::set_difference(real.exports, ours.exports, std::back_inserter(hidden));
  } catch (const Error&) {
    // The loader passes over a damaged file too.
  }
  return hidden;
}

}  // namespace

std::string real_cudnn_at(const std::string& place) {
  std::string path = is_folder(place) ? library_in_folder(place) : real_path(place);
  if (read_library_file(path).is_shim) throw Error(path, " is dnnshim; name NVIDIA's library to forward to");
  return path;
}

void warn_of_hidden_functions(const std::string& shim, const std::string& program) {
  const LibraryFile ours = read_library_file(shim);
  for (const std::string& path : libraries_in_reach(program)) {
    const Words hidden = hidden_functions(ours, path);
    if (hidden.empty()) continue;
    note(concat("dnnshim: warning: ", path,
                " has functions that this dnnshim lacks, and a program that uses them ",
                "will fail: ", join(hidden, ", "), "."));
  }
}

void arrange_preload(const std::string& shim, const std::string& scratch_folder) {
  std::string library = shim;
  // The loader splits its lists at these, and knows no quoting.
  if (shim.find_first_of(" :;$") != std::string::npos) {
    if (scratch_folder.empty()) throw Error("the loader cannot take the path ", shim, "; set TMPDIR");
    std::filesystem::create_directory_symlink(folder_of(shim), scratch_folder + "/lib");
    library = concat(scratch_folder, "/lib/", name_of(shim));
  }

  // Last, since sanitizers insist on being first, but ahead of any cuDNN.
  Words preloads = split(read_variable("LD_PRELOAD"), ": ");
  const auto is_cudnn = [](const std::string& path) { return name_of(path).starts_with("libcudnn"); };
  preloads.insert(std::ranges::find_if(preloads, is_cudnn), library);
  setenv("LD_PRELOAD", join(preloads, ":").c_str(), 1);

  // For dlopen("libcudnn.so"), which is not our SONAME.
  std::string folder = folder_of(library);
  if (is_linker_script(folder + "/libcudnn.so") && !scratch_folder.empty()) {
    folder = scratch_folder + "/links";
    std::filesystem::create_directory(folder);
    std::filesystem::create_symlink(shim, folder + "/libcudnn.so");
  }
  const std::string folders = read_variable("LD_LIBRARY_PATH");
  setenv("LD_LIBRARY_PATH", concat(folder, folders.empty() ? "" : ":", folders).c_str(), 1);
}

}  // namespace dnnshim::harness
