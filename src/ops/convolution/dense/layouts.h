#pragma once

#include "ops/convolution/dense/geometry.h"

// Which tensors a product can read where they lie.
namespace dnnshim::convolution::dense {

// Ampere's mainloop finds offsets in an int. A piece takes up to this much of one, and so does its padding.
inline constexpr std::int64_t kMostElements = std::int64_t{1} << 29;

// Where it sums over positions, it counts the first offset in bits. So splits times the step stay within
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

// Packed, and of whole vectors.
bool has_planes(const Problem& problem, const Spans& spans, int tensor);

// The distance between neighbours, if the positions of all images are evenly spaced, else 0.
std::int64_t result_step(const Problem& problem, const Spans& spans);

// A 1x1 window on planes, in one group.
bool is_product_of_planes(const Problem& problem, const Spans& spans);

// These three ask whether a tensor's channels lie side by side, as a product has them.
bool is_readable(const Problem& problem, const Spans& spans, int tensor);
bool is_filter_readable(const Problem& problem, const Spans& spans);
bool is_filter_writable(const Problem& problem, const Spans& spans);

}  // namespace dnnshim::convolution::dense
