#pragma once

#include <array>
#include <cstdint>

#include "ops/convolution/problem.h"

// Convolution as its formula. Each direction sums products over the same relation: the result at position p
// and the filter at tap t meet the image at p * stride + t * dilation - pad_before.
namespace dnnshim::convolution::reference {

// The two outer coordinates of an element, then one for each axis.
struct Element {
  std::int64_t outer = 0;    // of the batch, or of the filters
  std::int64_t channel = 0;  // within its group, in the filter
  std::array<std::int64_t, kMaxAxes> at{};
};

namespace detail {

constexpr std::int64_t reach(const Problem& problem, int a, std::int64_t tap) {
  const Axis& axis = problem.axes[a];
  return (problem.flips_filter ? axis.window - 1 - tap : tap) * axis.dilation - axis.pad_before;
}

// These two find one element's position from those of the others. False if there is no such element.
constexpr bool locate_image(const Problem& problem, const Element& result, const Element& filter,
                            Element& image) {
  for (int a = 0; a < problem.axis_count; ++a) {
    image.at[a] = result.at[a] * problem.axes[a].stride + reach(problem, a, filter.at[a]);
    if (image.at[a] < 0 || image.at[a] >= problem.axes[a].size) return false;
  }
  return true;
}

constexpr bool locate_result(const Problem& problem, const Element& image, const Element& filter,
                             Element& result) {
  for (int a = 0; a < problem.axis_count; ++a) {
    const Axis& axis = problem.axes[a];
    const std::int64_t start = image.at[a] - reach(problem, a, filter.at[a]);
    result.at[a] = start / axis.stride;
    if (start < 0 || start % axis.stride != 0 || result.at[a] >= axis.result_size()) return false;
  }
  return true;
}

// Steps to the next spatial position of a tensor. False after the last.
constexpr bool advance(const Shape& shape, Element& element) {
  for (int a = shape.rank - 3; a >= 0; --a) {
    if (++element.at[a] < shape.dims[2 + a]) return true;
    element.at[a] = 0;
  }
  return false;
}

}  // namespace detail

// Calls `term(image, filter, result)` for each product in the sum for one element of the output, which is
// one of the three.
template <class Term>
void for_each_term(const Problem& problem, const Element& output, Term term) {
  const std::int64_t group_channels = problem.channels / problem.groups;
  const std::int64_t group_filters = problem.filters / problem.groups;
  const Shape swept = problem.shape(problem.direction == Direction::backward_filter ? kResult : kFilter);
  Element image;
  Element filter;
  Element result;
  std::int64_t first_of_group = 0;
  switch (problem.direction) {
    case Direction::forward:
      result = output;
      image.outer = result.outer;
      filter.outer = result.channel;
      first_of_group = filter.outer / group_filters * group_channels;
      do {
        if (!detail::locate_image(problem, result, filter, image)) continue;
        for (filter.channel = 0; filter.channel < group_channels; ++filter.channel) {
          image.channel = first_of_group + filter.channel;
          term(image, filter, result);
        }
      } while (detail::advance(swept, filter));
      break;
    case Direction::backward_data:
      image = output;
      result.outer = image.outer;
      filter.channel = image.channel % group_channels;
      first_of_group = image.channel / group_channels * group_filters;
      do {
        if (!detail::locate_result(problem, image, filter, result)) continue;
        for (std::int64_t k = 0; k < group_filters; ++k) {
          filter.outer = result.channel = first_of_group + k;
          term(image, filter, result);
        }
      } while (detail::advance(swept, filter));
      break;
    case Direction::backward_filter:
      filter = output;
      image.channel = filter.outer / group_filters * group_channels + filter.channel;
      result.channel = filter.outer;
      do {
        if (!detail::locate_image(problem, result, filter, image)) continue;
        for (result.outer = 0; result.outer < problem.batch; ++result.outer) {
          image.outer = result.outer;
          term(image, filter, result);
        }
      } while (detail::advance(swept, result));
      break;
  }
}

// The length of a sum that no padding or stride cuts short.
constexpr std::int64_t most_terms(const Problem& problem) {
  if (problem.direction == Direction::backward_filter) {
    return problem.shape(kResult).elements() / problem.filters;
  }
  const std::int64_t outputs = problem.direction == Direction::forward ? problem.filters : problem.channels;
  return problem.shape(kFilter).elements() / outputs;
}

}  // namespace dnnshim::convolution::reference
