#pragma once

#include "core/gpu_sizes.h"
#include "core/integer_math.h"
#include "ops/convolution/implicit_gemm/geometry.h"

// Which tensors a GEMM can read in place.
namespace dnnshim::convolution {

// Ampere's mainloop computes offsets in an int. A chunk may span this many elements, and so may its padding.
inline constexpr std::int64_t kMostElements = std::int64_t{1} << 29;

// In wgrad it computes a split's first offset in bits, so k_splits times the stride of dy must stay within
// this.
inline constexpr std::int64_t kLargestStep = std::int64_t{1} << 20;

constexpr int other_than(int tensor) { return tensor == kImage ? kResult : kImage; }

constexpr int vector_length(const Problem& problem) { return kVectorBytes / size_of(problem.type); }

// A group's channels in the image or the result.
constexpr int group_width(const Problem& problem, int tensor) {
  return static_cast<int>((tensor == kImage ? problem.channels : problem.filters) / problem.groups);
}

constexpr int padded_width(const Problem& problem, int tensor) {
  return static_cast<int>(round_up(group_width(problem, tensor), vector_length(problem)));
}

// The distance between neighbours, if the elements of all axes are evenly spaced, else 0.
std::int64_t even_step(const Problem& problem, const GemmAxes& axes, int tensor, bool with_batch);

// Packed, and of whole vectors.
bool has_planes(const Problem& problem, const GemmAxes& axes, int tensor);

// The distance between neighbours, if the positions of all images are evenly spaced, else 0.
std::int64_t result_step(const Problem& problem, const GemmAxes& axes);

// A 1x1 window on planes, in one group.
bool is_gemm_on_planes(const Problem& problem, const GemmAxes& axes);

// These three ask whether a tensor's channels are contiguous and aligned, as a GEMM needs them.
bool is_readable(const Problem& problem, const GemmAxes& axes, int tensor);
bool is_filter_readable(const Problem& problem, const GemmAxes& axes);
bool is_filter_writable(const Problem& problem, const GemmAxes& axes);

}  // namespace dnnshim::convolution
