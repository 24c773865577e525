#pragma once

#include <optional>
#include <string_view>

#include "ops/convolution/implicit_gemm/layouts.h"
#include "ops/convolution/method.h"

// Convolution as implicit GEMMs on tensor cores. They need a contiguous, aligned innermost dimension, so an
// input without one is first gathered into the workspace, a chunk at a time.
namespace dnnshim::convolution::dense {

// What the parts of the workspace may take. Tests give less, so that small problems are cut into chunks.
struct Budget {
  std::int64_t chunk_bytes = std::int64_t{159} << 20;
  std::int64_t filter_bytes = std::int64_t{96} << 20;  // gathered, or as partial gradients

  // What a larger filter may take of the chunk's part.
  constexpr std::int64_t most_lent_bytes() const { return chunk_bytes / 4 * 3; }
};

// The contiguous dimension of the image and the result, as the GEMMs read them.
enum class InnerDim : std::uint8_t {
  channels,
  planes,  // a 1x1 window on NCHW is a plain GEMM in place
  images   // for an f32 filter gradient on Hopper: WGMMA takes TF32 only with K contiguous
};

struct Plan {
  InnerDim inner = InnerDim::channels;
  GemmAxes axes{};
  std::array<bool, kTensors> gathers{};  // an input into the workspace, or a data gradient out of it

  // A chunk is whole images, or rows of one. They are rows of the image in a data gradient, else of the
  // result.
  int chunk_images = 1;
  int cut_axis = 0;
  int chunk_rows = 1;

  // For a filter gradient, and for dense_split.
  bool adds_partials = false;
  int k_splits = 1;

  std::array<std::size_t, kTensors> places{};  // in the workspace, of what is gathered or partial
  std::size_t workspace = 0;
};

std::optional<Plan> make_plan(const Problem& problem, const DeviceFacts& facts, const Budget& budget = {});

// The problem as it runs: with its windows folded, if that has a plan and gains, and without unread pixels.
Problem form_of(const Problem& problem, const DeviceFacts& facts);

// Enough for any smaller batch too. But a filter gradient that needs no workspace says 0, so that id 0 may
// use it.
Demand demand(const Problem& given, const DeviceFacts& facts);

std::string_view name_of(const Plan& plan);

// The tensor whose rows a chunk counts.
constexpr int cut_tensor(const Problem& problem) {
  return problem.direction == Direction::backward_data ? kImage : kResult;
}

// The tensor whose channels are innermost in the filter, as a GEMM reads it.
constexpr int filter_line_tensor(const Problem& problem, const Plan& plan) {
  const bool is_transposed =
      (problem.direction == Direction::backward_data) != (plan.inner == InnerDim::planes);
  return is_transposed ? kResult : kImage;
}

}  // namespace dnnshim::convolution::dense

// Split-K for a forward pass or data gradient with too few tiles to fill the GPU. On Hopper the halo method
// does that.
namespace dnnshim::convolution::dense_split {

// Each problem must be in the form that the dense method gives it.
bool can_split(const Problem& problem, const dense::Plan& plan);
dense::Plan with_splits(const Problem& problem, dense::Plan plan, int k_splits);

// Nothing if one split is about as quick.
std::optional<dense::Plan> make_plan(const Problem& problem, const DeviceFacts& facts);

Demand demand(const Problem& problem, const DeviceFacts& facts);

}  // namespace dnnshim::convolution::dense_split

// A filter gradient for a caller with little workspace: in fewer splits, and smaller chunks.
namespace dnnshim::convolution::dense_modest {

// The problem must be in the form that the dense method gives it.
std::optional<dense::Plan> make_plan(const Problem& problem, const DeviceFacts& facts);

Demand demand(const Problem& problem, const DeviceFacts& facts);

}  // namespace dnnshim::convolution::dense_modest
