#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace dnnshim {

// A 16-bit IEEE-style number on the host. It only stores: arithmetic is done in float or double.
template <int kExponentBits>
struct SmallFloat {
  static constexpr int kFractionBits = 15 - kExponentBits;
  static constexpr int kBias = (1 << (kExponentBits - 1)) - 1;

  std::uint16_t bits = 0;

  constexpr SmallFloat() = default;

  // Rounds once, to nearest even. A float widens exactly, so this serves both.
  constexpr explicit SmallFloat(double value) {
    const auto wide = std::bit_cast<std::uint64_t>(value);
    bits = static_cast<std::uint16_t>((wide >> 48 & kSign) | round_magnitude(wide << 1 >> 1));
  }

  static constexpr SmallFloat from_bits(std::uint16_t pattern) {
    SmallFloat number;
    number.bits = pattern;
    return number;
  }

  // Exact.
  constexpr explicit operator double() const {
    const int exponent = (bits & kInfinity) >> kFractionBits;
    const int fraction = bits & (kLeadingOne - 1);
    double magnitude = 0;
    if ((bits & kInfinity) == kInfinity) {
      using Limits = std::numeric_limits<double>;
      magnitude = fraction == 0 ? Limits::infinity() : Limits::quiet_NaN();
    } else {
      const int significand = exponent == 0 ? fraction : kLeadingOne + fraction;
      magnitude = significand * power_of_two(std::max(exponent, 1) - kBias - kFractionBits);
    }
    return (bits & kSign) != 0 ? -magnitude : magnitude;
  }

  constexpr explicit operator float() const { return static_cast<float>(static_cast<double>(*this)); }

 private:
  static constexpr int kSign = 0x8000;
  static constexpr int kLeadingOne = 1 << kFractionBits;
  static constexpr int kInfinity = kSign - kLeadingOne;
  static constexpr int kDoubleFractionBits = 52;
  static constexpr int kDoubleBias = 1023;

  static constexpr double power_of_two(int exponent) {
    return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + kDoubleBias) << kDoubleFractionBits);
  }

  static constexpr std::uint64_t round_magnitude(std::uint64_t wide) {
    constexpr std::uint64_t kOne = 1;
    constexpr auto kDoubleInfinity = std::bit_cast<std::uint64_t>(std::numeric_limits<double>::infinity());
    if (wide > kDoubleInfinity) return kInfinity | kLeadingOne >> 1;

    const int exponent = static_cast<int>(wide >> kDoubleFractionBits) - kDoubleBias + kBias;
    const int dropped = kDoubleFractionBits - kFractionBits + std::max(1 - exponent, 0);
    if (dropped > kDoubleFractionBits + 1) return 0;

    const std::uint64_t significand = wide % (kOne << kDoubleFractionBits) + (kOne << kDoubleFractionBits);
    const std::uint64_t odd = significand >> dropped & 1;
    const std::uint64_t rounded = (significand + (kOne << (dropped - 1)) - 1 + odd) >> dropped;
    // The leading one adds the last 1 to the exponent, and a carry out of the fraction one more.
    const auto exponent_field = static_cast<std::uint64_t>(std::max(exponent - 1, 0)) << kFractionBits;
    return std::min<std::uint64_t>(exponent_field + rounded, kInfinity);
  }
};

using Half = SmallFloat<5>;
using BFloat16 = SmallFloat<8>;

// Rounds to nearest even and saturates. NaN becomes 0.
inline std::int8_t round_to_int8(double value) {
  if (std::isnan(value)) return 0;
  return static_cast<std::int8_t>(std::nearbyint(std::clamp(value, -128.0, 127.0)));
}

}  // namespace dnnshim
