#include "kernels/convolution/dense_cases.h"

#include "kernels/convolution/cases.h"
#include "kernels/convolution/dice.h"

namespace dnnshim::test {
namespace {

using namespace convolution;

Axis draw_axis(Dice& dice, int largest) {
  Axis axis;
  do {
    axis = {dice.roll(1, largest), dice.roll(1, 4), dice.one_in(2) ? 1 : dice.roll(2, 4),
            dice.one_in(3) ? dice.roll(2, 3) : 1, dice.roll(0, 3)};
    // Beyond what TMA's im2col mode reaches.
    if (dice.one_in(30)) axis.pad_before = axis.dilation = dice.roll(15, 18);
    axis.pad_after = dice.one_in(5) ? dice.roll(0, 3) : axis.pad_before;
  } while (axis.result_size() == 0);
  return axis;
}

Problem draw_problem(Dice& dice, int width) {
  Problem problem{.direction = static_cast<Direction>(dice.roll(0, 2)),
                  .type = static_cast<ElementType>(dice.roll(0, 2)),
                  .flips_filter = dice.one_in(3),
                  .batch = dice.roll(1, 3),
                  .groups = dice.one_in(4) ? dice.roll(2, 3) : 1,
                  .axis_count = dice.one_in(2) ? 2 : dice.roll(1, 3),
                  .alpha = dice.one_in(4) ? -0.5 : 1,
                  .beta = dice.one_in(4) ? 2.0 : 0.0};
  const auto draw_channels = [&] {
    const int channels = dice.roll(1, dice.one_in(2) ? width : std::min(width, 24));
    return problem.groups * (dice.one_in(3) ? channels : round_up(channels, 8));
  };
  problem.channels = draw_channels();
  problem.filters = draw_channels();
  for (int a = 0; a < problem.axis_count; ++a)
    problem.axes[a] = draw_axis(dice, problem.axis_count == 3 ? 5 : 11);
  const bool has_planes = dice.one_in(6);
  if (has_planes) {
    problem.axis_count = 2;
    problem.axes = {Axis{12}, Axis{dice.roll(4, 7) * 2L}};
    problem.batch = dice.roll(1, dice.one_in(3) ? 19 : 3);
    if (problem.direction == Direction::backward_data && dice.one_in(2)) problem.axes[1].stride = 2;
  }
  if (!has_planes && problem.axis_count < 3 && dice.one_in(8)) {
    // Enough images to make lines of them. A long axis then needs the kernels with two.
    problem.direction = Direction::backward_filter;
    problem.type = ElementType::f32;
    problem.batch = dice.roll(16, 40);
    for (int a = 0; a < problem.axis_count; ++a) problem.axes[a] = draw_axis(dice, a == 0 ? 40 : 3);
  }
  lay_out(problem, !has_planes && !dice.one_in(3), dice.one_in(4) ? dice.roll(1, 2) * 4 : 0);
  if (dice.one_in(6)) lay_out_one_tensor_anew(problem, dice);
  return problem;
}

}  // namespace

std::vector<DenseCase> dense_cases(int count, int width, const DeviceFacts& card) {
  Dice dice;
  std::vector<DenseCase> cases;
  while (std::ssize(cases) < count && card.tensor_cores != TensorCores::none) {
    const Problem problem = draw_problem(dice, width);
    DeviceFacts facts = card;
    if (dice.one_in(3)) facts.tensor_cores = TensorCores::ampere;
    // Fewer take the larger tiles, and split a sum less.
    if (dice.one_in(2)) facts.multiprocessors = dice.roll(1, 4);
    dense::Budget budget;
    if (dice.one_in(2)) budget.chunk_bytes = std::int64_t{width} << dice.roll(3, 8);
    auto plan = dense::make_plan(problem, facts, budget);
    if (plan && dense_split::can_split(problem, *plan) && dice.one_in(3))
      plan = dense_split::with_splits(problem, *plan, dice.roll(2, 5));
    if (plan) cases.push_back({problem, facts, *plan});
  }
  return cases;
}

}  // namespace dnnshim::test
