#pragma once

#include <cstdint>
#include <string>

#include "support/files.h"

namespace dnnshim::harness {

// Which library a side is, as seen from inside its own process.
struct Identity {
  std::string given;  // as the user named the side
  std::string path;
  std::int64_t version = 0;
  bool is_shim = false;
  bool is_recording = false;
  std::string gpu;  // empty if it computed on the host
  Words files;      // the NVIDIA libraries that were loaded
  Words exports;

  std::string version_text() const {
    return std::to_string(version / 10000) + "." + std::to_string(version / 100 % 100) + "." +
           std::to_string(version % 100);
  }

  std::string name() const { return is_shim ? "dnnshim" : "cuDNN " + version_text(); }

  std::string description() const {
    return (is_recording ? "a recording of " : "") + name() + " on " + (gpu.empty() ? "the CPU" : gpu);
  }

  // Sub-libraries that came from another folder than the library, and so perhaps from another version.
  Words foreign_files() const {
    Words foreign;
    for (const std::string& file : files) {
      if (name_of(file).starts_with("libcudnn_") && folder_of(file) != folder_of(path) &&
          real_path(folder_of(path) + "/" + name_of(file)) != file) {
        foreign.push_back(file);
      }
    }
    return foreign;
  }
};

}  // namespace dnnshim::harness
