#pragma once

#include <cmath>

// What the methods' estimates of their times share. All are in microseconds on an H200. Their constants are
// least-squares fits to the logarithms of tune_convolution's times, and serve only to choose among plans.
namespace dnnshim::convolution {

inline constexpr double kLaunchTime = 1.9;

constexpr double time_to_move(double bytes) { return bytes / 4e6; }

// The time of parts that run at once. Where the parts take about as long, they hinder each other.
template <class... Times>
double overlapped(Times... times) {
  return std::sqrt(std::sqrt(((times * times * times * times) + ...)));
}

// The time of reduce_split_k, without its launch.
constexpr double time_to_add_splits(double elements, int element_bytes, int splits) {
  return time_to_move(elements * (4.5 * element_bytes + 1.4 * sizeof(float) * splits));
}

}  // namespace dnnshim::convolution
