#pragma once

#include <cmath>
#include <optional>
#include <span>

#include "core/tracked_sum.h"
#include "ops/pooling/problem.h"

// Pooling as its definition reads, one plane at a time and in double: the CPU backend, and the referee.
// A plane is packed in row-major order.
namespace dnnshim::pooling::reference {

using Plane = std::span<const double>;

inline double divisor_of(const Problem& problem, const Point& window) {
  return static_cast<double>(problem.counted(0, window[0])) * problem.counted(1, window[1]) *
         problem.counted(2, window[2]);
}

// The first of the largest inputs, or the first NaN if they propagate. None if all are below `weakest`.
inline std::optional<std::int64_t> find_winner(const Problem& problem, Plane x, const Point& window,
                                               double weakest) {
  const ImageSize input = problem.input();
  std::optional<std::int64_t> winner;
  for_each_point(inputs_of(problem.axes, window), [&](const Point& at) {
    const std::int64_t i = input.place_in_plane(at);
    if (winner && std::isnan(x[*winner])) return;
    if (std::isnan(x[i]) ? problem.propagates_nan : winner ? x[i] > x[*winner] : x[i] >= weakest) winner = i;
  });
  return winner;
}

inline TrackedSum pool(const Problem& problem, Plane x, const Point& window) {
  TrackedSum sum;
  if (problem.is_max()) {
    const auto winner = find_winner(problem, x, window, problem.lowest());
    sum.add(winner ? x[*winner] : problem.lowest());
    return sum;
  }
  const ImageSize input = problem.input();
  for_each_point(inputs_of(problem.axes, window),
                 [&](const Point& at) { sum.add(x[input.place_in_plane(at)]); });
  const double divisor = divisor_of(problem, window);
  return {sum.value / divisor, sum.magnitude / divisor, sum.terms, sum.squares / (divisor * divisor)};
}

// Adds each window's gradient to dx. Averages do not read x.
inline void add_gradients(const Problem& problem, Plane x, Plane dy, std::span<TrackedSum> dx) {
  const ImageSize input = problem.input();
  const ImageSize output = problem.output();
  for_each_point({{}, output.extent}, [&](const Point& window) {
    const double gradient = dy[output.place_in_plane(window)];
    if (!problem.is_max()) {
      const double share = gradient / divisor_of(problem, window);
      for_each_point(inputs_of(problem.axes, window),
                     [&](const Point& at) { dx[input.place_in_plane(at)].add(share); });
    } else if (const auto winner = find_winner(problem, x, window, problem.weakest_winner())) {
      dx[*winner].add(gradient);
    }
  });
}

}  // namespace dnnshim::pooling::reference
