#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace dnnshim::harness {

// SplitMix64's output function: the `index`th number of the stream `seed`.
constexpr std::uint64_t hash(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = seed + (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// Integer draws only: the standard distributions differ from one C++ library to the next.
class Random {
 public:
  explicit Random(std::uint64_t seed) : seed_(seed) {}

  std::int64_t between(std::int64_t lowest, std::int64_t highest) {
    const auto choices = static_cast<std::uint64_t>(highest - lowest) + 1;
    return lowest + static_cast<std::int64_t>(hash(seed_, drawn_++) % choices);
  }

  bool percent(int chance) { return between(0, 99) < chance; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return std::data(choices)[between(0, std::ssize(choices) - 1)];
  }

 private:
  std::uint64_t seed_;
  std::uint64_t drawn_ = 0;
};

}  // namespace dnnshim::harness
