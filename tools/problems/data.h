#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "problems/tensor.h"

namespace dnnshim::harness {

// Throws unless `text` names a pattern or lists a row.
std::string canonical_pattern(const std::string& text);

// A tensor's values, as a pure function of the index. It uses only integer arithmetic and single IEEE
// operations, so the bits are the same everywhere. Recordings depend on that: never change a pattern.
class Data {
 public:
  enum class Pattern : std::uint8_t {
    normal,
    unit,
    wide,
    negative,
    offset,
    ramp,
    ties,
    masked,
    spiked,
    overflow,
    row,
    // What the output of a softmax looks like, for gradients. These have no name in a problem string.
    probabilities,
    log_probabilities,
  };

  Data(const Tensor& tensor, Pattern pattern, std::uint64_t seed);
  Data(const Tensor& tensor, const std::string& pattern, std::uint64_t seed);
  Data(const Tensor& tensor, std::function<double(std::int64_t index)> source);

  // Not yet rounded to the tensor's type.
  void generate(std::int64_t first, std::span<double> values) const;

  // As the library sees them.
  void read(std::int64_t first, std::span<double> values) const;
  double at(std::int64_t index) const;

  // Whether each value is drawn alone, with a mean of 0, so that any part of a sum mostly cancels.
  bool has_random_signs() const {
    return !source_ &&
           (pattern_ == Pattern::normal || pattern_ == Pattern::unit || pattern_ == Pattern::wide);
  }

 private:
  double value(std::int64_t row, std::int64_t position) const;
  double listed_value(std::int64_t row, std::int64_t position) const;

  ElementType type_;
  std::int64_t length_;
  Pattern pattern_;
  std::uint64_t seed_;
  std::vector<double> listed_;
  std::function<double(std::int64_t)> source_;  // takes the place of the pattern
};

// Random access to one row of a Data, for a referee that makes several passes over it.
class RowReader {
 public:
  explicit RowReader(const Data& data) : data_(data) {}

  void select(std::int64_t first, std::int64_t length) {
    first_ = first;
    length_ = length;
    held_ = 0;
  }

  double operator()(std::int64_t position) {
    if (position < held_from_ || position >= held_from_ + held_) fetch(position);
    return values_[position - held_from_];
  }

 private:
  void fetch(std::int64_t position);

  const Data& data_;
  std::int64_t first_ = 0;
  std::int64_t length_ = 0;
  std::int64_t held_from_ = 0;
  std::int64_t held_ = 0;
  std::vector<double> values_;
};

}  // namespace dnnshim::harness
