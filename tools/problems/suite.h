#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "problems/problem.h"

namespace dnnshim::harness {

struct Line {
  std::string place;  // file:number
  std::string text;
};

// In UTF-8 with plain newlines, however the file was saved.
std::string plain_text(std::string contents, const std::string& file_name);

// The lines of a text file that say something, however it was saved: without byte-order mark, comments or
// blank lines, in UTF-8, and joined where one ends in a backslash.
std::vector<Line> meaningful_lines(std::string contents, const std::string& file_name);

Problems parse_suite(std::string contents, const std::string& file_name);

Words built_in_suites();

// A built-in suite, or else a file.
Problems load_suite(const std::string& name_or_path);

}  // namespace dnnshim::harness
