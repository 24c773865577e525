#pragma once

#include <string>
#include <string_view>

// Neither maps the file, since one that shrinks while it is mapped would end the program with SIGBUS.
namespace dnnshim {

// Empty unless it is a regular file that can be read.
std::string read_regular_file(const std::string& path);

// Holds only a piece of the file at a time.
bool file_contains(const std::string& path, std::string_view text);

}  // namespace dnnshim
