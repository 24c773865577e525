#pragma once

#include <array>
#include <cstdint>

// Which elements are kept. Bit i % 8 of byte i / 8 of the reserve space is that of element i, counted in NCHW
// order whatever the layout. One call of Philox makes one byte.
namespace dnnshim::dropout {

// All of our state. It is in the tensors' memory, so that a replayed graph draws new masks.
struct Generator {
  // Each block of a launch adds a share of 1 << kTicketBits, and reads the call's number from the sum so far.
  // The call is thus counted when its last block starts, with no second kernel.
  static constexpr int kTicketBits = 26;

  unsigned long long seed;
  unsigned long long tickets;
};

using Words = std::array<std::uint32_t, 4>;

constexpr Words philox_counter(std::uint64_t byte, std::uint64_t call) {
  return {static_cast<std::uint32_t>(byte), static_cast<std::uint32_t>(byte >> 32),
          static_cast<std::uint32_t>(call), static_cast<std::uint32_t>(call >> 32)};
}

// Philox4x32-10 of Salmon et al., for where cuRAND's is not at hand.
constexpr Words philox(Words words, std::uint64_t seed) {
  auto low_key = static_cast<std::uint32_t>(seed);
  auto high_key = static_cast<std::uint32_t>(seed >> 32);
  for (int round = 0; round < 10; ++round, low_key += 0x9e3779b9, high_key += 0xbb67ae85) {
    const std::uint64_t first = std::uint64_t{0xd2511f53} * words[0];
    const std::uint64_t second = std::uint64_t{0xcd9e8d57} * words[2];
    words = {
        static_cast<std::uint32_t>(second >> 32) ^ words[1] ^ low_key, static_cast<std::uint32_t>(second),
        static_cast<std::uint32_t>(first >> 32) ^ words[3] ^ high_key, static_cast<std::uint32_t>(first)};
  }
  return words;
}

// Elements whose draw is below `threshold` are dropped, as are those with no bit in `allowed`.
struct Odds {
  std::uint32_t threshold = 0;
  unsigned allowed = 0xff;

  constexpr Odds() = default;
  constexpr explicit Odds(double rate)
      : threshold(rate > 0 && rate < 1 ? static_cast<std::uint32_t>(rate * 0x1p32) : 0),
        allowed(rate >= 1 ? 0 : 0xff) {}

  // Two elements share a word: each is decided by its own half, and a tie by the other's. That halves the
  // cost, and each still has the rate to 32 bits.
  constexpr unsigned kept(const Words& words) const {
    unsigned bits = 0;
    for (int k = 0; k < 4; ++k) {
      if (words[k] >= threshold) bits |= 1U << 2 * k;
      if ((words[k] << 16 | words[k] >> 16) >= threshold) bits |= 2U << 2 * k;
    }
    return bits & allowed;
  }
};

}  // namespace dnnshim::dropout
