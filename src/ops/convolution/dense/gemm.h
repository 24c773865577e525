#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/element_type.h"
#include "core/gpu_sizes.h"
#include "core/integer_math.h"
#include "ops/convolution/implicit_gemm/geometry.h"

// What one launch computes. Every direction and layout is mapped to one of two operators.
namespace dnnshim::convolution::dense {

// The two forms of implicit GEMM, by CUTLASS's names. A data gradient runs as fprop. Inputs are read in
// aligned vectors.
enum class Operator : std::uint8_t {
  fprop,  // output[position][filter] = sum of image[position + tap][channel] * other[filter][tap][channel]
  wgrad   // output[filter][tap][channel] = sum of image[position + tap][channel] * other[position][filter]
};

enum class Mainloop : std::uint8_t { ampere, hopper };

// The bytes along K of one iteration of the mainloop.
constexpr int k_step_bytes(Mainloop mainloop) { return mainloop == Mainloop::hopper ? 128 : 64; }

// Which compiled kernel runs.
struct TileConfig {
  Mainloop mainloop;
  Operator op;
  int rows;
  int columns;
  int spatial_dims = 3;  // the last of the GEMM's three axes

  constexpr bool operator==(const TileConfig&) const = default;
};

// data = activation(alpha * sum + beta * prior + bias), as a matrix. Strides count elements.
struct Output {
  std::byte* data = nullptr;
  const std::byte* prior = nullptr;  // laid out as the data
  const std::byte* bias = nullptr;
  float alpha = 1;
  float beta = 0;
  bool relu = false;
  bool holds_partials = false;  // f32, whatever the inputs are

  // A row's index has four mixed-radix digits, the fastest first. The last has no limit.
  std::array<FastDivmod, 3> row_counts{};
  std::array<std::int64_t, 4> row_strides{};
  std::int64_t column_stride = 1;
  std::int64_t batch_stride = 0;
  std::int64_t split_stride = 0;

  std::int64_t bias_row_stride = 0;
  std::int64_t bias_column_stride = 0;
  std::int64_t bias_batch_stride = 0;

  constexpr std::int64_t row_offset(int row) const {
    std::int64_t offset = 0;
    for (int d = 0; d < 3; ++d) {
      const auto [rest, digit] = row_counts[d].divmod(row);
      offset += digit * row_strides[d];
      row = rest;
    }
    return offset + row * row_strides[3];
  }
};

// An input whose channels or filters are contiguous. Strides count elements.
template <int kStrides>
struct Input {
  const std::byte* data = nullptr;
  std::array<std::int64_t, kStrides> strides{};
  std::int64_t batch_stride = 0;
};

struct Gemm {
  static constexpr int kStep = 0;
  static constexpr int kFilterStep = 1;

  Operator op = Operator::fprop;
  ElementType type = ElementType::f32;
  int images = 1;
  int channels = 1;  // whole vectors
  int filters = 1;
  GemmAxes axes{};
  Input<4> image{};  // by image, depth, height and width
  Input<2> other{};  // by tap and by filter, or by position alone
  Output output{};
  int batches = 1;        // a batched GEMM, over groups or images
  int k_splits = 1;       // split-K: each split has an output of its own
  bool is_empty = false;  // K is 0, and nothing is read

  constexpr int taps() const { return axes[0].window * axes[1].window * axes[2].window; }
  constexpr int positions() const {
    return images * axes[0].positions * axes[1].positions * axes[2].positions;
  }
  constexpr int rows() const { return op == Operator::fprop ? positions() : filters; }
  constexpr int columns() const { return op == Operator::fprop ? filters : taps() * channels; }
};

}  // namespace dnnshim::convolution::dense
