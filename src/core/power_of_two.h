#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace dnnshim {

// The least that is at least `value`, within limits that are powers of two.
constexpr int power_of_two(std::int64_t value, int least, int most) {
  return static_cast<int>(
      std::bit_ceil(static_cast<std::uint64_t>(std::clamp<std::int64_t>(value, least, most))));
}

}  // namespace dnnshim
