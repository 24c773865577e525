#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "support/spool.h"

namespace dnnshim::harness {

using LineVisitor = std::function<void(std::string line, std::size_t number)>;

// A line ends in LF, CRLF or CR, which is left out. Numbers start at 1.
void for_each_line(const Spool& text, const std::string& file_name, const LineVisitor& visit);

// Throws if a line of this length passes the limit.
void check_line_length(std::size_t bytes);

// For a line that is still being read, and may hold a comment and blanks besides what the limit counts.
void check_unfinished_line(std::size_t bytes, const std::string& file_name, std::size_t number);

// Puts the file and the line's number before any Error that `read` throws.
void at_line(const std::string& file_name, std::size_t number, const std::function<void()>& read);

}  // namespace dnnshim::harness
