#include <algorithm>
#include <cmath>
#include <numbers>
#include <sstream>

#include "graph_values/text_graph.h"

namespace dnnshim::test {
namespace {

struct Draw {
  cudnnRngDistribution_t distribution = CUDNN_RNG_DISTRIBUTION_UNIFORM;
  std::string settings = ",uniform_dist_minimum=double:0,uniform_dist_maximum=double:1";
  double seed = 0x1p40 + 5;
  double offset = 0x1p33;
  enum { in_memory, by_value, literal } seed_is = in_memory;
  Dims strides = {};

  Array operator()() const {
    TextGraph graph;
    const auto scalar = [&](double value) {
      return seed_is == by_value ? graph.by_value(CUDNN_DATA_INT64, value)
                                 : graph.input(CUDNN_DATA_INT64, Array({1, 1, 1, 1}, value));
    };
    const auto y = graph.tensor(CUDNN_DATA_DOUBLE, {2, 4, 32, 32}, strides);
    const std::string source = seed_is == literal ? std::to_string(static_cast<std::int64_t>(seed))
                                                  : scalar(seed) + ",offset_desc=" + scalar(offset);
    graph.add("operation_rng",
              "ydesc=" + y + ",seed=" + source + ",desc=" +
                  graph.add("rng",
                            "distribution=" + text_of(CUDNN_TYPE_RNG_DISTRIBUTION, distribution) + settings));
    graph.run();
    return graph[y];
  }
};

Array bernoulli(double probability) {
  std::ostringstream text;
  text.precision(17);
  text << ",bernoulli_dist_probability=double:" << probability;
  return Draw{CUDNN_RNG_DISTRIBUTION_BERNOULLI, text.str()}();
}

// Kolmogorov's statistic, which exceeds 2 once in a thousand times.
double distance(std::vector<double> sample, double (*cdf)(double)) {
  std::ranges::sort(sample);
  const auto count = static_cast<double>(sample.size());
  double largest = 0;
  for (std::size_t i = 0; i < sample.size(); ++i)
    largest = std::max(largest, std::abs(cdf(sample[i]) - static_cast<double>(i) / count));
  return largest * std::sqrt(count);
}

// The correlation of two uniform samples, the second `lag` places on, in standard deviations.
double correlation(const Array& a, const Array& b, std::size_t lag) {
  double sum = 0;
  for (std::size_t i = 0; i + lag < a.values.size(); ++i)
    sum += 12 * (a.values[i] - 0.5) * (b.values[i + lag] - 0.5);
  return std::abs(sum) / std::sqrt(static_cast<double>(a.values.size()));
}

}  // namespace

TEST_CASE("random numbers have their distribution") {
  const Array uniform = Draw{.settings = ",uniform_dist_minimum=double:2,uniform_dist_maximum=double:5"}();
  CHECK(distance(uniform.values, [](double x) { return (x - 2) / 3; }) < 2);
  const Array normal = Draw{CUDNN_RNG_DISTRIBUTION_NORMAL,
                            ",normal_dist_mean=double:3,normal_dist_standard_deviation=double:2"}();
  CHECK(distance(normal.values, [](double x) { return std::erfc((3 - x) / 2 / std::numbers::sqrt2) / 2; }) <
        2);
  CHECK(distance(normal.values, [](double x) { return std::erfc((3 - x) / 2.4 / std::numbers::sqrt2) / 2; }) >
        2);
  for (const double probability : {0.0, 0.1, 0.75, 1.0}) {
    const Array mask = bernoulli(probability);
    const auto ones = static_cast<double>(std::ranges::count(mask.values, 1));
    CHECK(ones + static_cast<double>(std::ranges::count(mask.values, 0)) == 8192);
    CHECK(std::abs(ones - 8192 * probability) <= 4 * std::sqrt(8192 * probability * (1 - probability)));
  }
}

TEST_CASE("random numbers follow from the seed, the offset and the coordinates alone") {
  const Array first = Draw{}();
  CHECK_ARRAY(Draw{.seed_is = Draw::by_value}(), first);
  CHECK_ARRAY(Draw{.strides = channels_last(first.dims)}(), first);
  CHECK_ARRAY(Draw{.seed_is = Draw::literal}(), Draw{.offset = 0}());
  // Every bit counts, and no stream is another one moved along.
  for (const Draw& draw :
       {Draw{.seed = 5}, Draw{.seed = 0x1p40 + 6}, Draw{.offset = 0}, Draw{.offset = 0x1p33 + 1}}) {
    const Array other = draw();
    for (const std::size_t lag : {0, 1, 4}) CHECK(correlation(other, first, lag) < 4);
  }
  for (const std::size_t lag : {1, 4, 32, 1024}) CHECK(correlation(first, first, lag) < 4);
}

// The frontend works 1 - p out in double for the forward pass, and in float for the backward one.
TEST_CASE("probabilities that are the same float give the same mask") {
  const Array uniform = Draw{}();
  int tried = 0;
  for (const double threshold : uniform.values) {
    const double below = threshold - 1e-12, above = threshold + 1e-12;
    if (static_cast<float>(below) != static_cast<float>(above)) continue;
    CHECK_ARRAY(bernoulli(below), bernoulli(above));
    if (++tried == 2) break;
  }
}

}  // namespace dnnshim::test
