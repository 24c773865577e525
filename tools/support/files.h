#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "support/spool.h"
#include "support/words.h"

namespace dnnshim::harness {

std::string read_file(const std::string& path);

// For a file that may be long. A pipe is copied, so that it can be read more than once.
Spool open_file(const std::string& path);

// The file holds its old contents or all the new ones, whatever happens in between.
void write_file(const std::string& path, std::string_view contents);
void write_file(const std::string& path, const std::function<void(const Sink&)>& produce);

// Fails now if write_file would fail after a long run.
void check_writable(const std::string& path);

bool is_file(const std::string& path);
bool is_folder(const std::string& path);
Words paths_matching(const std::string& folder, std::string_view pattern);

// Absolute and with links resolved, as far as the path exists.
std::string real_path(const std::string& path);
std::string folder_of(const std::string& path);
std::string name_of(const std::string& path);

// Empty if the variable is unset.
std::string environment_value(const char* name);

}  // namespace dnnshim::harness
