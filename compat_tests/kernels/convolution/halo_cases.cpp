#include "kernels/convolution/halo_cases.h"

#include "kernels/convolution/cases.h"
#include "kernels/convolution/dice.h"

namespace dnnshim::test {
namespace {

using namespace convolution;

Axis draw_halo_axis(Dice& dice, int largest) {
  Axis axis;
  do {
    axis = {dice.roll(1, largest), dice.roll(1, dice.one_in(8) ? 12 : 3),
            dice.one_in(3) ? dice.roll(2, 3) : 1, dice.one_in(5) ? dice.roll(2, 3) : 1, dice.roll(0, 2)};
    axis.pad_after = dice.one_in(5) ? dice.roll(0, 3) : axis.pad_before;
  } while (axis.result_size() == 0);
  return axis;
}

Problem draw_halo_problem(Dice& dice, Direction direction) {
  Problem problem{.direction = direction,
                  .type = static_cast<ElementType>(dice.roll(0, 2)),
                  .flips_filter = dice.one_in(3),
                  .batch = dice.roll(1, 5),
                  .groups = dice.one_in(5) ? 2 : 1,
                  .axis_count = dice.one_in(2) ? 2 : dice.roll(1, 3),
                  .alpha = dice.one_in(4) ? -0.5 : 1,
                  .beta = dice.one_in(4) ? 2.0 : 0.0};
  const auto draw_channels = [&] {
    const int channels = dice.roll(1, dice.one_in(3) ? 280 : 40);
    return problem.groups * (dice.one_in(4) ? channels : round_up(channels, 8));
  };
  problem.channels = draw_channels();
  problem.filters = draw_channels();
  for (int a = 0; a < problem.axis_count; ++a)
    problem.axes[a] = draw_halo_axis(dice, std::array{600, 30, 9}[problem.axis_count - 1]);
  // Planes of whole vectors.
  if (problem.axis_count == 2 && dice.one_in(3))
    problem.axes = {Axis{dice.roll(1, 6) * 4L, 3, 1, 1, 1, 1}, Axis{dice.roll(1, 12) * 2L, 3, 1, 1, 1, 1}};
  lay_out(problem, dice.one_in(2), dice.one_in(5) ? dice.roll(1, 2) * 4 : 0);
  if (dice.one_in(6)) lay_out_one_tensor_anew(problem, dice);
  return problem;
}

}  // namespace

std::vector<HaloCase> halo_cases(int count, double most_products) {
  Dice dice;
  std::vector<HaloCase> cases;
  while (std::ssize(cases) < count) {
    const std::size_t round = cases.size() / 3;
    const Problem problem = draw_halo_problem(dice, static_cast<Direction>(cases.size() % 3));
    const std::int64_t positions = problem.shape(kResult).elements() / problem.filters;
    if (static_cast<double>(positions * problem.shape(kFilter).elements()) > most_products) continue;
    DeviceFacts facts = kHopperFacts;
    facts.multiprocessors = dice.roll(1, 4);
    const bool is_fused = problem.direction == Direction::forward && dice.one_in(3);
    halo::Choices only{.moves_by_tma = dice.one_in(2)};
    if (problem.direction == Direction::backward_filter) {
      only.tile = halo::kWgradTiles[round % halo::kWgradTiles.size()];
      const std::int64_t bytes =
          (problem.shape(kImage).elements() + problem.shape(kResult).elements()) * size_of(problem.type);
      if (const auto plan = halo::plan_wgrad(problem, facts, only,
                                             dice.one_in(2) ? bytes * 2 / 3 : halo::kMostGatheredBytes))
        cases.push_back({problem, *plan, is_fused});
    } else {
      only.tile = halo::kFpropTiles[round % halo::kFpropTiles.size()];
      if (halo::can_split(*only.tile) && dice.one_in(2)) only.k_splits = 1 << dice.roll(1, 3);
      if (const auto plan = halo::plan_fprop(problem, facts, only))
        cases.push_back({problem, *plan, is_fused});
    }
  }
  return cases;
}

}  // namespace dnnshim::test
