#pragma once

#include <array>
#include <cstdint>

namespace dnnshim {

inline constexpr int kMaxRank = 8;

// In elements, outermost logical dimension (N) first.
using Strides = std::array<std::int64_t, kMaxRank>;

struct Shape {
  int rank = 0;
  std::array<std::int64_t, kMaxRank> dims{};

  constexpr std::int64_t elements() const {
    std::int64_t count = 1;
    for (int d = 0; d < rank; ++d) count *= dims[d];
    return count;
  }

  bool operator==(const Shape&) const = default;
};

}  // namespace dnnshim
