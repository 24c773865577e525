// The references against what they must equal by definition, since kernels and referees both rest on them.
#include <numeric>

#include "ops/ctc/reference.h"
#include "ops/rnn/reference.h"
#include "support/catch.h"
#include "support/hash.h"

namespace dnnshim::test {
namespace {

using rnn::Cell;
using rnn::reference::Tensors;
using rnn::reference::Values;

Values random_values(std::int64_t count, harness::Random& random) {
  Values values(count);
  for (double& value : values) value = static_cast<double>(random.between(-100'000, 100'000)) / 1e5;
  return values;
}

template <class Function>
void check_gradient(Values& values, const Values& gradient, Function function) {
  constexpr double kStep = 1e-6;
  REQUIRE(values.size() == gradient.size());
  double worst = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double value = std::exchange(values[i], values[i] + kStep);
    const double above = function();
    values[i] = value - kStep;
    const double error = std::abs((above - function()) / (2 * kStep) - gradient[i]);
    if (!(error <= worst)) worst = std::isnan(error) ? HUGE_VAL : error;
    values[i] = value;
  }
  CHECK(worst < 1e-7);
}

TEST_CASE("The CTC loss sums every path that collapses to the labels, and has that sum's gradient") {
  constexpr int kFrames = 5;
  constexpr int kClasses = 3;
  harness::Random random(1);
  for (const std::vector<int>& labels :
       std::vector<std::vector<int>>{{}, {2}, {1, 1}, {1, 2, 1}, {2, 2, 2}, {1, 1, 2, 2}}) {
    CAPTURE(labels);
    Values x = random_values(std::int64_t{kFrames} * kClasses, random);
    const ctc::reference::Loss loss = ctc::reference::loss(x, kClasses, labels, true);
    double total = 0;
    for (int path = 0; path < std::pow(kClasses, kFrames); ++path) {
      std::vector<int> collapsed;
      double probability = 1;
      for (int t = 0, rest = path, last = 0; t < kFrames; ++t, last = rest % kClasses, rest /= kClasses) {
        const double* frame = &x[std::int64_t{t} * kClasses];
        probability *=
            std::exp(frame[rest % kClasses]) / (std::exp(frame[0]) + std::exp(frame[1]) + std::exp(frame[2]));
        if (rest % kClasses != 0 && rest % kClasses != last) collapsed.push_back(rest % kClasses);
      }
      total += collapsed == labels ? probability : 0;
    }
    CHECK(ctc::reference::has_alignment(labels, kFrames) == (total > 0));
    if (total == 0) continue;
    CHECK(std::abs(loss.cost + std::log(total)) < 1e-13);
    CHECK(std::abs(ctc::reference::loss(loss.probabilities, kClasses, labels, false).cost - loss.cost) <
          1e-13);
    Values gradient = loss.probabilities;
    for (std::size_t i = 0; i < x.size(); ++i) gradient[i] -= loss.posteriors[i];
    check_gradient(x, gradient, [&] { return ctc::reference::loss(x, kClasses, labels, true).cost; });
  }
}

struct Run {
  Run(const rnn::Problem& problem, std::span<const int> lengths)
      : tape(rnn::reference::Model::tape_length(problem)),
        model(problem, lengths, {3, 1}, tape.data(), exact) {}

  rnn::reference::Rounding exact;
  Values tape;
  rnn::reference::Model model;
};

TEST_CASE("The RNN's gradients are those of finite differences") {
  const rnn::Problem problems[] = {
      {.network = {Cell::relu, 2, 3, 3, 2, 2}},
      {.network = {Cell::tanh, 3, 3, 3, 3, 1, true, false, true}, .dropout = 0.4},
      {.network = {Cell::gru, 3, 2, 2, 2, 2}, .dropout = 0.3},
      {.network = {Cell::gru, 2, 2, 2, 1, 2, true, true, false}},
      {.network = {Cell::lstm, 1, 3, 2, 2, 2}},
      {.network = {Cell::lstm, 2, 3, 3, 1, 1, false, false, false}, .clip = {true, true, -0.2, 0.3}},
  };
  const int lengths[] = {2, 3, 0};
  harness::Random random(2);
  for (rnn::Problem problem : problems) {
    CAPTURE(problem.network.cell, problem.network.layers);
    problem.steps = problem.batch = 3;
    const rnn::Network& net = problem.network;
    const auto draw = [&](int width) {
      return Tensors{random_values(problem.rows() * width, random),
                     random_values(problem.state_rows() * net.output, random),
                     random_values(problem.state_rows() * net.hidden, random)};
    };
    Tensors inputs = draw(net.input);
    const Tensors seeds = draw(net.width_into(1));
    Values w = random_values(net.weight_elements(), random);
    Run run(problem, lengths);
    const auto objective = [&] {
      const Tensors outputs = run.model.forward(w, inputs);
      double sum = 0;
      for (const auto member : {&Tensors::sequence, &Tensors::h, &Tensors::c})
        sum = std::inner_product((outputs.*member).begin(), (outputs.*member).end(), (seeds.*member).begin(),
                                 sum);
      return sum;
    };
    objective();
    const Tensors gradients = run.model.backward_data(w, seeds);
    check_gradient(w, run.model.backward_weights(), objective);
    for (const auto member : {&Tensors::sequence, &Tensors::h, &Tensors::c})
      check_gradient(inputs.*member, gradients.*member, objective);
  }
}

TEST_CASE("One step follows the cells' equations, with the gates in cuDNN's order") {
  const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  const double x = 0.7;
  const double h = -0.4;
  const double c = 0.9;
  const int lengths[] = {1};
  harness::Random random(3);
  for (const Cell cell : {Cell::lstm, Cell::gru}) {
    const rnn::Problem problem{.network = {cell, 1, 1, 1, 1}, .steps = 1, .batch = 1};
    const std::int64_t gates = problem.network.gates();
    const Values w = random_values(4 * gates, random);
    const auto from_x = [&](int gate) { return w[gate] * x + w[2 * gates + gate]; };
    const auto from_h = [&](int gate) { return w[gates + gate] * h + w[3 * gates + gate]; };
    const auto open = [&](int gate) { return sigmoid(from_x(gate) + from_h(gate)); };
    const double expected =
        cell == Cell::lstm ? open(3) * std::tanh(open(1) * c + open(0) * std::tanh(from_x(2) + from_h(2)))
                           : (1 - open(1)) * std::tanh(from_x(2) + open(0) * from_h(2)) + open(1) * h;
    CHECK(std::abs(Run(problem, lengths).model.forward(w, {{x}, {h}, {c}}).sequence[0] - expected) < 1e-15);
  }
}

TEST_CASE("Dropout between layers has its rate, and another mask for each layer and call") {
  const rnn::Problem problem{
      .network = {Cell::lstm, 1, 100, 100, 3}, .steps = 100, .batch = 1, .dropout = 0.25};
  double mean = 0;
  int same_in_next_layer = 0;
  int same_in_next_call = 0;
  for (int i = 0; i < 10'000; ++i) {
    const bool kept = rnn::is_kept(problem, {7, 0}, 0, i / 100, i % 100);
    mean += kept ? 1 / 7'500.0 : 0;
    same_in_next_layer += kept == rnn::is_kept(problem, {7, 0}, 1, i / 100, i % 100) ? 1 : 0;
    same_in_next_call += kept == rnn::is_kept(problem, {7, 1}, 0, i / 100, i % 100) ? 1 : 0;
  }
  CHECK(std::abs(mean - 1) < 0.025);
  CHECK(std::abs(same_in_next_layer - 6250) < 200);
  CHECK(std::abs(same_in_next_call - 6250) < 200);
}

}  // namespace
}  // namespace dnnshim::test
