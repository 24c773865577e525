#pragma once

#include <cstddef>

// Input past these is refused before it takes time or memory. docs/problems.md states them.
namespace dnnshim::harness {

inline constexpr std::size_t kMostFileBytes = std::size_t{4} << 30;
inline constexpr std::size_t kMostPipedBytes = 256 << 20;  // whose size shows only by reading
inline constexpr std::size_t kMostLineBytes = 256 << 10;   // with its names filled in
inline constexpr std::size_t kMostNames = 1000;
inline constexpr std::size_t kMostProblems = 1'000'000;       // of a suite
inline constexpr std::size_t kMostExpandedBytes = 512 << 20;  // of their text
inline constexpr int kMostJsonDepth = 64;

}  // namespace dnnshim::harness
