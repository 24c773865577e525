#pragma once

#include <array>
#include <cstdint>

#include "core/shape.h"

namespace dnnshim {

// Maps a position in row-major order over some of a tensor's dimensions to an offset in elements.
class IndexMap {
 public:
  // Adds a dimension inside those already there. Merging it with the last saves a division per element.
  void append(std::int64_t length, std::int64_t stride) {
    if (length == 1) return;
    if (rank_ == 0 || strides_[rank_ - 1] != length * stride) lengths_[rank_++] = 1;
    lengths_[rank_ - 1] *= length;
    strides_[rank_ - 1] = stride;
    size_ *= length;
  }

  constexpr std::int64_t size() const { return size_; }

  constexpr std::int64_t offset(std::int64_t position) const {
    std::int64_t inner = 0;
    for (int d = rank_ - 1; d > 0; --d) {
      inner += position % lengths_[d] * strides_[d];
      position /= lengths_[d];
    }
    return inner + position * strides_[0];
  }

 private:
  int rank_ = 0;
  std::int64_t size_ = 1;
  std::array<std::int64_t, kMaxRank> lengths_{};
  Strides strides_{};
};

}  // namespace dnnshim
