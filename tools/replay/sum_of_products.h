#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

namespace dnnshim::harness {

// A long sum, and what its terms say of the error that another order or precision may bring.
class SumOfProducts {
 public:
  // Terms come a position at a time. A kernel may go a plane at a time instead: an image, or a channel.
  explicit SumOfProducts(std::int64_t planes) : plane_sums_(planes) {}

  void add(double first, double second, std::int64_t plane) {
    const double term = first * second;
    ++terms_;
    if (term == 0) return;
    value_ += term;
    magnitude_ += std::abs(term);
    squares_ += term * term;
    peak_ = std::max(peak_, std::abs(value_));
    plane_sums_[plane] += term;
    cut_error_ += to_tf32(first, 0) * to_tf32(second, 0) - term;
    rounded_error_ += to_tf32(first, kTf32Unit / 2) * to_tf32(second, kTf32Unit / 2) - term;
    double& recent = recent_[std::bit_cast<std::uint64_t>(term) * kScatter >> (64 - kRecentBits)];
    ++(std::exchange(recent, term) == term ? repeats_ : novelties_);
  }

  double value() const { return value_; }
  double magnitude() const { return magnitude_; }
  std::int64_t terms() const { return terms_; }

  // The scale of errors that cancel as the terms do. Where no terms cancel it is their magnitude.
  double spread() const { return std::min(magnitude_, std::abs(value_) + 2 * std::sqrt(squares_)); }

  // How large a partial sum may be. That is beyond the spread if whole regions cancel each other.
  double reach() const {
    double most = std::max(spread(), peak_);
    double running = 0;
    for (const double sum : plane_sums_) {
      running += sum;
      most = std::max(most, std::abs(running));
    }
    return most;
  }

  // Equal terms round the same way, so their errors do not cancel.
  bool is_repetitive() const { return repeats_ > novelties_; }

  // What is lost when the factors are cut or rounded to TF32, whichever is worse.
  double tf32_error() const { return std::max(std::abs(cut_error_), std::abs(rounded_error_)); }

 private:
  static constexpr std::uint64_t kTf32Unit = std::uint64_t{1} << (52 - 10);
  static constexpr std::uint64_t kScatter = 0x9e3779b97f4a7c15;
  static constexpr int kRecentBits = 6;

  static double to_tf32(double value, std::uint64_t carry) {
    return std::bit_cast<double>((std::bit_cast<std::uint64_t>(value) + carry) & ~(kTf32Unit - 1));
  }

  double value_ = 0;
  double magnitude_ = 0;
  double squares_ = 0;
  double peak_ = 0;
  double cut_error_ = 0;
  double rounded_error_ = 0;
  std::int64_t terms_ = 0;
  std::int64_t repeats_ = 0;
  std::int64_t novelties_ = 0;
  std::vector<double> plane_sums_;
  std::array<double, 1 << kRecentBits> recent_{};
};

}  // namespace dnnshim::harness
