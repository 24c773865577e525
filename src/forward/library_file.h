#pragma once

#include <string>
#include <string_view>
#include <vector>

// What files say about libraries, without loading any.
namespace dnnshim::forward {

inline constexpr std::string_view kSoname = "libcudnn.so.9";

bool is_regular_file(const std::string& path);

// Whether the file is this or another build of dnnshim.
bool is_dnnshim(const std::string& path);

// The paths that a cache written by ldconfig gives for kSoname, best first.
std::vector<std::string> cached_libraries(const std::string& cache_path);

}  // namespace dnnshim::forward
