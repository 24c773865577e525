#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "kernels/batch_norm/cases.h"

namespace dnnshim::batch_norm::test {

// All operands of a case in one block of memory, and the reference's opinion of it after the call. Among
// ordinary channels are some far from zero, one with a NaN, and one whose sampled values mislead.
class Trial {
 public:
  Trial(const Case& problem, bool in_place);

  const std::vector<std::byte>& initial() const { return memory_; }
  Operands operands(void* memory) const;

  // The first wrong or stray value, or nothing.
  std::string find_fault(std::vector<std::byte> memory) const;

 private:
  // Numbered after the tensors.
  enum Array : int {
    kScale = kMaxTensors,
    kBias,
    kMean,
    kVariance,
    kSavedMean,
    kSavedInverseDeviation,
    kScaleGradient,
    kBiasGradient,
    kArrays
  };

  struct Expected {
    int array;
    std::int64_t offset;
    double value;
    double tolerance;
  };

  using ChannelOffsets = std::array<const std::vector<std::int64_t>*, kMaxTensors>;

  ElementType type_of(int array) const;
  double get(const std::vector<std::byte>& memory, int array, std::int64_t offset) const;
  double get(int array, std::int64_t offset) const { return get(memory_, array, offset); }
  void set(int array, std::int64_t offset, double value);
  void fill_channel(std::int64_t channel, const ChannelOffsets& offsets);
  void expect_channel(std::int64_t channel, const ChannelOffsets& offsets);

  Case case_;
  std::array<std::int64_t, 4> samples_;
  std::array<std::size_t, kArrays> start_{};
  std::vector<std::byte> memory_;
  std::vector<Expected> expected_;
};

}  // namespace dnnshim::batch_norm::test
