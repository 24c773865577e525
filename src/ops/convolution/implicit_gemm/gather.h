#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/integer_math.h"
#include "ops/convolution/implicit_gemm/tap_order.h"

namespace dnnshim::convolution {

// Repacks a tensor with any strides into *lines*: contiguous runs that are padded with zeros to whole
// vectors, as a Gemm reads them.
struct Gather {
  static constexpr int kDigits = 5;
  static constexpr int kNoTap = -1;

  // One digit of a line's mixed-radix index, with its strides.
  struct Digit {
    FastDivmod count;
    std::int64_t from = 0;
    std::int64_t to = 0;
    int tap_axis = kNoTap;  // if there is one, `order` places the digit
  };

  struct Line {
    std::int64_t from = 0;
    std::int64_t to = 0;
  };

  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  int element_bytes = 4;
  int lines = 1;
  int length = 1;
  int padded_length = 1;
  std::int64_t stride = 1;  // along a line, in the source
  std::array<Digit, kDigits> digits{};
  bool reorders_taps = false;
  TapOrder order{};

  constexpr Line locate(int number) const {
    Line line;
    std::array<int, 3> tap{};
    for (const Digit& digit : digits) {
      const auto [rest, value] = digit.count.divmod(number);
      number = rest;
      line.from += value * digit.from;
      line.to += value * digit.to;
      for (int a = 0; a < 3; ++a) tap[a] += digit.tap_axis == a ? value : 0;
    }
    if (reorders_taps) line.to += std::int64_t{order.place_of(tap)} * padded_length;
    return line;
  }
};

// Neighbouring threads then read neighbouring elements. It also counts the lines.
inline Gather with_nearest_digit_first(Gather job) {
  std::ranges::sort(job.digits, {}, [](const Gather::Digit& digit) {
    return std::pair(digit.count.value() == 1, std::abs(digit.from));
  });
  for (const Gather::Digit& digit : job.digits) job.lines *= digit.count.value();
  return job;
}

}  // namespace dnnshim::convolution
