#pragma once

#include <array>
#include <cstdint>

#if defined(__CUDACC__) && __has_include(<curand_philox4x32_x.h>)
#include <curand_philox4x32_x.h>
#define DNNSHIM_HAS_CURAND
#endif

// Philox4x32-10 of Salmon et al.: 128 random bits from a counter and a seed. The CPU backend uses it too.
namespace dnnshim::cuda {

using PhiloxWords = std::array<std::uint32_t, 4>;

// Seven rounds are the fewest that pass BigCrush.
template <int kRounds = 10>
constexpr PhiloxWords philox(PhiloxWords words, std::uint64_t seed) {
  auto low_key = static_cast<std::uint32_t>(seed);
  auto high_key = static_cast<std::uint32_t>(seed >> 32);
  for (int round = 0; round < kRounds; ++round, low_key += 0x9e3779b9, high_key += 0xbb67ae85) {
    const std::uint64_t first = std::uint64_t{0xd2511f53} * words[0];
    const std::uint64_t second = std::uint64_t{0xcd9e8d57} * words[2];
    words = {
        static_cast<std::uint32_t>(second >> 32) ^ words[1] ^ low_key, static_cast<std::uint32_t>(second),
        static_cast<std::uint32_t>(first >> 32) ^ words[3] ^ high_key, static_cast<std::uint32_t>(first)};
  }
  return words;
}

#ifdef __CUDACC__
// The same bits, by cuRAND's code where its header is installed.
__device__ __forceinline__ PhiloxWords philox_on_device(const PhiloxWords& counter, std::uint64_t seed) {
#ifdef DNNSHIM_HAS_CURAND
  const uint4 words = curand_Philox4x32_10({counter[0], counter[1], counter[2], counter[3]},
                                           {static_cast<unsigned>(seed), static_cast<unsigned>(seed >> 32)});
  return {words.x, words.y, words.z, words.w};
#else
  return philox(counter, seed);
#endif
}
#endif

}  // namespace dnnshim::cuda
