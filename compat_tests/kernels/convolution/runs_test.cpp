#include <set>

#include "kernels/convolution/dice.h"
#include "kernels/convolution/emulated_runs.h"
#include "kernels/convolution/outcome.h"
#include "ops/convolution/depthwise/plan_parts.h"
#include "support/catch.h"

namespace dnnshim::test {
namespace {

using namespace convolution;

Problem draw_depthwise(Dice& dice) {
  const int channels = dice.one_in(2) ? 4 * dice.roll(1, dice.one_in(4) ? 40 : 3) : dice.roll(2, 7);
  Problem problem{.direction = static_cast<Direction>(dice.roll(0, 2)),
                  .type = dice.one_in(2) ? ElementType::f16 : ElementType::f32,
                  .flips_filter = dice.one_in(3),
                  .batch = dice.roll(1, 3),
                  .channels = channels,
                  .filters = channels,
                  .groups = channels,
                  .axis_count = dice.roll(1, 3),
                  .alpha = dice.one_in(4) ? -0.5 : 1,
                  .beta = dice.one_in(4) ? 2.0 : 0.0};
  for (int a = 0; a < problem.axis_count; ++a) {
    Axis& axis = problem.axes[a];
    do {
      axis = {dice.roll(1, std::array{300, 30, 10}[problem.axis_count - 1]),
              dice.roll(1, std::array{33, 7, 3}[problem.axis_count - 1]),
              dice.one_in(5) ? 2 : 1,
              dice.one_in(2) ? dice.roll(2, 4) : 1,
              dice.roll(0, 4),
              dice.roll(0, 4)};
    } while (axis.result_size() == 0);
  }
  if (dice.one_in(4)) {
    // Sequences, often in whole vectors.
    problem.axis_count = 1;
    problem.axes = {Axis{4L * dice.roll(9, 70) + (dice.one_in(3) ? 1 : 0),
                         dice.roll(2, dice.one_in(2) ? 3 : 33), 1, 1, dice.roll(0, 17), dice.roll(0, 3)}};
    lay_out(problem, false);
    return problem;
  }
  lay_out(problem, dice.one_in(2), dice.one_in(5) ? dice.roll(1, 4) : 0);
  return problem;
}

// Gives the kernels that ran, by width, round, direction and what they move in vectors of positions.
std::set<std::array<int, 5>> check_runs(int count, std::int64_t most_elements) {
  Dice dice;
  std::set<std::array<int, 5>> kernels;
  while (count > 0) {
    const Problem problem = draw_depthwise(dice);
    DeviceFacts facts = kHopperFacts;
    facts.multiprocessors = 1;
    const std::optional<depthwise::Plan> plan = depthwise::make_plan(problem, facts);
    if (!plan || plan->kernel != depthwise::Kernel::runs || span_of(problem, kImage) > most_elements)
      continue;
    INFO(to_text(problem));
    const bool is_reversed = --count % 2 == 0;
    // An infinity at a border must not meet the padding.
    const int spiked = dice.roll(0, 2 * kTensors);
    CHECK(agrees_with_cpu(
        problem, problem.direction == Direction::forward && dice.one_in(3),
        [&](const Operands& operands) { run_emulated(problem, *plan, operands, is_reversed); },
        spiked < kTensors && spiked != problem.output() ? std::optional(spiked) : std::nullopt));
    kernels.insert({plan->width, plan->runs.round, depthwise::is_wgrad(problem) ? 1 : 0,
                    plan->runs.source_in_vectors ? 1 : 0, plan->runs.target_in_vectors ? 1 : 0});
  }
  return kernels;
}

TEST_CASE("The depthwise kernels on runs keep within their tensors") { check_runs(12, 300); }

TEST_CASE("Every depthwise kernel on runs computes the convolution", "[large]") {
  CHECK(check_runs(600, 20'000).size() == 24);
}

}  // namespace
}  // namespace dnnshim::test
