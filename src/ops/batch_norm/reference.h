#pragma once

#include <cmath>
#include <cstdint>

#include "ops/batch_norm/problem.h"

// Batch normalisation as its formulas read, in double precision. A channel is given as a function from a
// position to a value.
namespace dnnshim::batch_norm::reference {

struct Moments {
  double mean = 0;
  double variance = 0;  // biased
};

template <class Term>
double sum(std::int64_t count, Term term) {
  long double total = 0;
  for (std::int64_t i = 0; i < count; ++i) total += term(i);
  return static_cast<double>(total);
}

template <class Values>
Moments moments(std::int64_t count, Values x) {
  const auto size = static_cast<double>(count);
  const double mean = sum(count, x) / size;
  return {mean, sum(count, [&](std::int64_t i) { return (x(i) - mean) * (x(i) - mean); }) / size};
}

inline double inverse_deviation(double variance, double epsilon) { return 1 / std::sqrt(variance + epsilon); }

// One value has no spread to measure, and counts as 0.
inline double unbiased(double variance, std::int64_t count) {
  return count == 1 ? variance : variance * static_cast<double>(count) / static_cast<double>(count - 1);
}

// With a factor of 1 the old value does not count, so a NaN there does no harm.
inline double running_average(double old, double value, double factor) {
  return factor == 1 ? value : (1 - factor) * old + factor * value;
}

struct Channel {
  double mean = 0;
  double inverse_deviation = 1;
  double scale = 1;
  double bias = 0;

  double normalised(double x) const { return (x - mean) * inverse_deviation; }
  double operator()(double x) const { return scale * normalised(x) + bias; }
};

// Whether the ReLU lets a value through, and its gradient back. NaN passes, whatever the descriptor says.
inline bool passes(Fusion fusion, double value) { return fusion == Fusion::none || !(value <= 0); }

struct Gradients {
  template <class Values, class Gated>
  Gradients(const Channel& of, std::int64_t count, Values x, Gated dy)
      : channel(of),
        size(static_cast<double>(count)),
        of_bias(sum(count, dy)),
        of_scale(sum(count, [&](std::int64_t i) { return dy(i) * of.normalised(x(i)); })) {}

  double of_x(double x, double dy) const {
    return channel.scale * channel.inverse_deviation *
           (dy - (of_bias + channel.normalised(x) * of_scale) / size);
  }

  Channel channel;
  double size;
  double of_bias;
  double of_scale;
};

}  // namespace dnnshim::batch_norm::reference
