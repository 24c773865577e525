#pragma once

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <string>
#include <string_view>

namespace dnnshim::harness {

// Why standard output failed, if it did. A command goes on, so that its files are still written.
inline std::atomic<int> print_error = 0;

inline void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) < text.size() || std::fflush(stdout) != 0)
    print_error = errno;
}

inline void note(const std::string& line) { std::fputs((line + "\n").c_str(), stderr); }

}  // namespace dnnshim::harness
