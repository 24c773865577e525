#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace dnnshim::observe {

// Stands for a text within one process, so that remembering it takes eight bytes however long it is.
inline std::uint64_t hash_of(std::string_view text, std::uint64_t earlier = 0) {
  return std::hash<std::string_view>{}(text) ^ (earlier * 0x9e3779b97f4a7c15);
}

}  // namespace dnnshim::observe
