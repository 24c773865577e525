#pragma once

#include <optional>
#include <string_view>

#include "ops/convolution/dense/layouts.h"
#include "ops/convolution/method.h"

// Convolution as matrix products on tensor cores. They read lines of whole vectors, so an input that lies
// otherwise is first gathered into the workspace, a piece at a time.
namespace dnnshim::convolution::dense {

// What the parts of the workspace may take. Tests give less, so that small problems are cut into pieces.
struct Budget {
  std::int64_t piece_bytes = std::int64_t{159} << 20;
  std::int64_t filter_bytes = std::int64_t{96} << 20;  // gathered, or as partial gradients
};

// What lies side by side in the image and the result, as the products read them.
enum class Lines : std::uint8_t {
  channels,
  planes,  // a 1x1 window on NCHW is a matrix product as it lies
  images   // the way to a filter gradient on Hopper's TF32 instructions, which sum only along lines
};

struct Plan {
  Lines lines = Lines::channels;
  Spans spans{};
  std::array<bool, kTensors> gathers{};  // an input into the workspace, or a data gradient out of it

  // A piece is whole images, or rows of one. They are rows of the image in a data gradient, else of the
  // result.
  int piece_images = 1;
  int cut_axis = 0;
  int piece_rows = 1;

  // Of a filter gradient.
  bool adds_partials = false;
  int splits = 1;

  std::array<std::size_t, kTensors> places{};  // in the workspace, of what is gathered or partial
  std::size_t workspace = 0;
};

std::optional<Plan> make_plan(const Problem& problem, const DeviceFacts& facts, const Budget& budget = {});

// Enough for any smaller batch too, but for a filter gradient that needs none: that keeps it open to id 0.
Demand demand(const Problem& problem, const DeviceFacts& facts);

std::string_view name_of(const Plan& plan);

// The tensor whose rows a piece counts.
constexpr int cut_tensor(const Problem& problem) {
  return problem.direction == Direction::backward_data ? kImage : kResult;
}

// The tensor whose channels run along a line of the filter, as a product reads it.
constexpr int filter_line_tensor(const Problem& problem, const Plan& plan) {
  const bool is_transposed = (problem.direction == Direction::backward_data) != (plan.lines == Lines::planes);
  return is_transposed ? kResult : kImage;
}

}  // namespace dnnshim::convolution::dense
