#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "problems/problem.h"

namespace dnnshim::harness {

// A known fault of cuDNN that dnnshim does not copy. docs/differences.md has a section for each.
struct Deliberate {
  enum class Covers : std::uint8_t {
    some_elements,  // those that `matches`
    any_elements,   // wrong values anywhere
    misplaced,      // wrong values, unwritten ones and writes into the output's padding
    atomics,        // a second call gives other bits; and the elements that `matches`, if it is given
    refusal,        // the status `refused_with`
  };

  std::string_view name;
  std::string_view fault;
  Covers covers;
  bool (*applies)(const Problem& problem);
  bool (*matches)(const Problem& problem, const Expected& expected, double got) = nullptr;
  int refused_with = 0;
  bool matches_unwritten = false;  // whether `matches` is asked of an element that kept its old value
};

std::span<const Deliberate> deliberate_differences();

std::vector<const Deliberate*> deliberate_differences_of(const Problem& problem);

// ---- What rows ask of a problem

template <class Test>
bool any_tensor(const Problem& problem, Test test) {
  return std::any_of(problem.tensors.begin(), problem.tensors.end(), test);
}

// The dimensions longer than 1 from `first` on, in the order that they have in memory.
std::vector<int> layout_from(const Tensor& tensor, int first);

std::int64_t span_of(const Tensor& tensor);

// Packed NCHW or NHWC, whatever the strides of dimensions of 1.
bool is_packed(const Tensor& tensor);

bool has_nchw_strides(const Tensor& tensor);

}  // namespace dnnshim::harness
