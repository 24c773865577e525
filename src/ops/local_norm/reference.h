#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "core/tracked_sum.h"
#include "ops/local_norm/problem.h"

// Both normalisations as their formulas read, in double: the CPU backend, and the referee. They differ only
// in what a row is: the channels of a pixel for LRN, a plane for divisive normalisation.
//
//   base[i] = k + weight * sum over j in the window of i of (x[j] - mean[i])^2
//   y[i]    = x[i] * base[i]^-power
namespace dnnshim::local_norm::reference {

class Row {
 public:
  // Means and dy may be empty. Missing means are 0.
  Row(const Problem& problem, std::vector<double> x, std::vector<double> means, std::vector<double> dy)
      : problem_(problem),
        size_{1, 1,
              problem.kind == Kind::divisive ? problem.size.extent : Point{1, 1, problem.size.channels}},
        x_(std::move(x)),
        means_(std::move(means)),
        dy_(std::move(dy)),
        squares_(x_.size()),
        scales_(x_.size()) {
    means_.resize(x_.size());
    for (std::int64_t i = 0; i < length(); ++i) {
      for_each_in(problem.reach, i,
                  [&](std::int64_t j) { squares_[i] += (x_[j] - means_[i]) * (x_[j] - means_[i]); });
      // As in cuDNN, a negative base gives NaN even under a whole power.
      scales_[i] = base(i) < 0 ? NAN : std::pow(base(i), -problem.power);
    }
  }

  std::int64_t length() const { return std::ssize(x_); }
  double x(std::int64_t i) const { return x_[i]; }
  double mean(std::int64_t i) const { return means_[i]; }
  double dy(std::int64_t i) const { return dy_[i]; }
  double squares(std::int64_t i) const { return squares_[i]; }
  double base(std::int64_t i) const { return problem_.k + problem_.weight * squares_[i]; }

  double y(std::int64_t i) const { return x_[i] * scales_[i]; }

  // Minus twice the loss's slope along the sum of squares of window i.
  double share(std::int64_t i) const {
    return 2 * problem_.weight * problem_.power * (dy_[i] * scales_[i] * x_[i] / base(i));
  }

  TrackedSum dx(std::int64_t i) const {
    TrackedSum sum;
    sum.add(dy_[i] * scales_[i]);
    for_each_in(problem_.reach.mirrored(), i,
                [&](std::int64_t j) { sum.add(share(j) * (means_[j] - x_[i])); });
    return sum;
  }

  TrackedSum dmeans(std::int64_t i) const {
    TrackedSum sum;
    for_each_in(problem_.reach, i, [&](std::int64_t j) { sum.add(x_[j] - means_[i]); });
    return {sum.value * share(i), sum.magnitude * std::abs(share(i)), sum.terms};
  }

  template <class Visit>
  void for_each_in(Reach reach, std::int64_t centre, Visit visit) const {
    const bool is_line = size_.extent[2] == length();
    const Point at = is_line ? Point{0, 0, static_cast<int>(centre)} : size_.point_at(centre);
    for_each_point(reach.around(at, size_.extent),
                   [&](const Point& other) { visit(size_.place_in_plane(other)); });
  }

 private:
  const Problem& problem_;
  ImageSize size_;
  std::vector<double> x_;
  std::vector<double> means_;
  std::vector<double> dy_;
  std::vector<double> squares_;
  std::vector<double> scales_;
};

}  // namespace dnnshim::local_norm::reference
