#pragma once

#include <cstdint>
#include <string>

#include "problems/problem.h"

// Random problems, and the parts that operations draw them from.
namespace dnnshim::harness {

inline constexpr std::int64_t kLargestRandomProblem = 10'000'000;

// The families that have random problems.
Words random_families();

// The families take turns, and each gives what it would alone. The problems are the same everywhere for one
// seed and one version, and a longer run starts with a shorter one. No family means all.
void random_problems(std::int64_t count, std::uint64_t seed, std::int64_t largest, const Words& families,
                     const ProblemVisitor& visit);

// From 1 to `largest`, evenly over the powers of two, and often at or next to a round number.
std::int64_t draw_size(Random& random, std::int64_t largest);

// Sets `dims` to about this many elements, with row lengths that lean to the boundaries between plans.
// The keys that decide the plan must be set already.
void draw_dims(Random& random, std::int64_t elements, unsigned row_dimensions, Fields& fields);

// Sets the strides and offsets of the named tensors. Most problems stay packed and aligned, as in practice.
void draw_placement(Random& random, const Words& tensor_names, Fields& fields);

// The same for tensors whose dimensions are not `dims`.
void draw_placement(Random& random, const Words& tensor_names, const Integers& dims, Fields& fields);

std::string draw_pattern(Random& random);

}  // namespace dnnshim::harness
