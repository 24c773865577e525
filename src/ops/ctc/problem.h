#pragma once

#include <algorithm>
#include <cstdint>

#include "core/element_type.h"

namespace dnnshim::ctc {

// The strides of a tensor that is frames by sequences by classes.
struct FrameStrides {
  std::int64_t frame = 0;
  std::int64_t sequence = 0;
  std::int64_t element = 0;

  constexpr std::int64_t row(std::int64_t t, std::int64_t n) const { return t * frame + n * sequence; }
};

// A call that passed its checks, less its pointers. Class 0 is the blank.
struct Problem {
  ElementType type = ElementType::f32;
  int frames = 0;
  int batch = 0;
  int classes = 0;
  int max_label_length = 0;
  bool takes_logits = true;  // or else probabilities
  bool skips_impossible = false;
  bool are_labels_on_host = false;
  std::int64_t host_labels = 0;  // of all sequences
  FrameStrides x{};
  FrameStrides dx{};

  // A label longer than the frames has no alignment, and so needs no room.
  constexpr int longest_alignable() const { return std::min(max_label_length, frames); }
};

struct Operands {
  const void* x = nullptr;
  const int* labels = nullptr;  // one sequence's after another's
  const int* label_lengths = nullptr;
  const int* input_lengths = nullptr;
  void* costs = nullptr;
  void* dx = nullptr;  // null if only the costs are wanted
  void* workspace = nullptr;
};

}  // namespace dnnshim::ctc
