#pragma once

#include <cstdint>

namespace dnnshim::harness {

// What an engine loses beyond the rounding of its products and sums, by the library's own account.
enum class Precision : std::uint8_t {
  full,
  narrow_sums,  // it adds partial sums in a 16-bit output, and each addition rounds
  inexact,      // Winograd and FFT
};

}  // namespace dnnshim::harness
