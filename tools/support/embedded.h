#pragma once

#include <span>
#include <string_view>

namespace dnnshim::harness {

// A file of the source tree that is built into the program. See tools/Embed.cmake.
struct EmbeddedFile {
  std::string_view name;
  std::string_view contents;
};

std::span<const EmbeddedFile> embedded_files();

// Empty if there is no such file.
inline std::string_view embedded_file(std::string_view name) {
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.name == name) return file.contents;
  }
  return {};
}

}  // namespace dnnshim::harness
