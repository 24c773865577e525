#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace dnnshim {

constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

// The size of each piece when `total` is cut evenly into the fewest pieces of at most `most`, or of 1.
template <class Size>
constexpr Size even_piece(std::int64_t total, Size most) {
  return static_cast<Size>(ceil_div(total, ceil_div(total, std::max<Size>(most, 1))));
}

// Division by a multiplication and a shift, because a GPU has no integer divider.
class Divisor {
 public:
  static constexpr std::int64_t kDividendLimit = std::int64_t{1} << 31;

  constexpr Divisor() = default;
  constexpr explicit Divisor(std::int64_t divisor) {
    const auto capped = static_cast<std::uint64_t>(std::min(divisor, kDividendLimit));
    shift_ = static_cast<std::uint32_t>(std::bit_width(capped - 1));
    multiplier_ = static_cast<std::uint32_t>((((std::uint64_t{1} << shift_) - capped) << 32) / capped + 1);
  }

  // For dividends from 0 to below kDividendLimit.
  constexpr int quotient(int dividend) const {
    const auto n = static_cast<std::uint32_t>(dividend);
    const auto high = static_cast<std::uint32_t>((std::uint64_t{n} * multiplier_) >> 32);
    return static_cast<int>((high + n) >> shift_);
  }

 private:
  std::uint32_t multiplier_ = 1;
  std::uint32_t shift_ = 0;
};

// A count that kernels both multiply and divide by.
class Count {
 public:
  struct Split {
    int quotient;
    int remainder;
  };

  constexpr Count() = default;
  constexpr explicit Count(int value) : value_(value), divisor_(value) {}

  constexpr int value() const { return value_; }
  constexpr Split split(int dividend) const {
    const int quotient = divisor_.quotient(dividend);
    return {quotient, dividend - quotient * value_};
  }

 private:
  int value_ = 1;
  Divisor divisor_;
};

}  // namespace dnnshim
