#pragma once

#include <dlfcn.h>

#include <filesystem>
#include <functional>
#include <ostream>
#include <string>
#include <vector>

namespace dnnshim::test {

// Makes calls on a library opened with dlopen, and writes a line about each.
using Script = std::function<void(void* library, std::ostream& out)>;

// Runs the script in a child process, so that no two libraries ever meet. Throws if the child fails.
std::vector<std::string> transcript(const std::filesystem::path& library, const Script& script);

}  // namespace dnnshim::test

#define DNNSHIM_FIND(library, function) reinterpret_cast<decltype(&function)>(dlsym(library, #function))
