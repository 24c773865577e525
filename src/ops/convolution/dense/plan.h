#pragma once

#include <optional>
#include <string_view>

#include "ops/convolution/dense/geometry.h"
#include "ops/convolution/method.h"

// Convolution as matrix products on tensor cores. They read channels side by side, so an input in another
// layout is first gathered into the workspace, a piece at a time. Outputs are written where they lie.
namespace dnnshim::convolution::dense {

// What the parts of the workspace may take. Tests give less, so that small problems are cut into pieces.
struct Budget {
  std::int64_t piece_bytes = std::int64_t{127} << 20;
  std::int64_t filter_bytes = std::int64_t{128} << 20;  // gathered, or as partial gradients
};

struct Plan {
  // A 1x1 window on planes, as in NCHW, is a matrix product as it lies: the planes take the channels' part.
  bool on_planes = false;
  Spans spans{};
  std::array<bool, kTensors> gathers{};

  // A piece is whole images, or lines of one. They are lines of the image in a data gradient, else of the
  // result.
  int piece_images = 1;
  int cut_axis = 0;
  int piece_lines = 1;

  // Of a filter gradient.
  bool adds_partials = false;
  int splits = 1;

  std::array<std::size_t, kTensors> places{};  // in the workspace, of what is gathered or partial
  std::size_t workspace = 0;
};

std::optional<Plan> make_plan(const Problem& problem, const DeviceFacts& facts, const Budget& budget = {});

Demand demand(const Problem& problem, const DeviceFacts& facts);

std::string_view name_of(const Plan& plan);

constexpr int other_than(int tensor) { return tensor == kImage ? kResult : kImage; }

// The tensor whose lines a piece counts.
constexpr int cut_tensor(const Problem& problem) {
  return problem.direction == Direction::backward_data ? kImage : kResult;
}

// A group's channels in the image or the result.
constexpr int group_width(const Problem& problem, int tensor) {
  return static_cast<int>((tensor == kImage ? problem.channels : problem.filters) / problem.groups);
}

constexpr int padded_width(const Problem& problem, int tensor) {
  return static_cast<int>(round_up(group_width(problem, tensor), kVectorBytes / size_of(problem.type)));
}

// The tensor whose channels run along a line of the filter, as a product reads it.
constexpr int filter_line_tensor(const Problem& problem, const Plan& plan) {
  const bool is_transposed = (problem.direction == Direction::backward_data) != plan.on_planes;
  return is_transposed ? kResult : kImage;
}

// The sizes of a filter gradient's product for some images.
Product outline_filter_gradient(const Problem& problem, const Plan& plan, const Spans& spans, int images);

// A filter gradient on planes sums over images as over the taps of a window, so it takes only some counts.
int next_piece_images(const Problem& problem, const Plan& plan, std::int64_t images_left);

}  // namespace dnnshim::convolution::dense
