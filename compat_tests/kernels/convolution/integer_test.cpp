#include <set>

#include "core/host_element.h"
#include "kernels/convolution/dice.h"
#include "kernels/convolution/emulated_integer.h"
#include "ops/convolution/cpu.h"
#include "ops/convolution/integer/plan.h"
#include "ops/convolution/methods.h"
#include "support/catch.h"

namespace dnnshim::test {
namespace {

using namespace convolution;

Problem draw_int8(Dice& dice, int widest) {
  const int groups = dice.one_in(4) ? dice.roll(2, 3) : 1;
  const int unit = std::array{1, 4, 16}[dice.roll(0, 2)];
  Problem problem{.type = ElementType::int8,
                  .flips_filter = dice.one_in(3),
                  .batch = dice.roll(1, 3),
                  .channels = std::int64_t{groups} * unit * dice.roll(1, 3),
                  .filters = std::int64_t{groups} *
                             (dice.one_in(2) ? 16 * dice.roll(1, widest / 16) : dice.roll(1, widest)),
                  .groups = groups,
                  .axis_count = dice.roll(1, 3),
                  .alpha = dice.one_in(4) ? 1 : 0x1p-9,
                  .beta = dice.one_in(3) ? 0.5 : 0,
                  .has_f32_result = dice.one_in(3)};
  for (int a = 0; a < problem.axis_count; ++a) {
    Axis& axis = problem.axes[a];
    do {
      axis = {dice.roll(1, std::array{90, 9, 4}[problem.axis_count - 1]),
              dice.roll(1, 3),
              dice.one_in(4) ? 2 : 1,
              dice.one_in(4) ? 2 : 1,
              dice.roll(0, 1),
              dice.roll(0, 1)};
    } while (axis.result_size() == 0);
  }
  lay_out(problem, !dice.one_in(5), dice.one_in(5) ? dice.roll(1, 4) : 0);
  if (dice.one_in(6)) lay_out_one_tensor_anew(problem, dice);
  return problem;
}

std::vector<std::byte> any_int8_values(ElementType type, std::int64_t count, Dice& dice) {
  std::vector<std::byte> bytes(count * size_of(type));
  dispatch_host_element(type, [&]<class T>(T) {
    for (std::int64_t i = 0; i < count; ++i)
      store_element<T>(bytes.data(), i, static_cast<ComputeType<T>>(dice.roll(-128, 127)));
  });
  return bytes;
}

// Gives the kernels that ran. The factors are powers of two, so both sides are exact before they round.
std::set<std::pair<int, int>> check_int8(int count, int widest) {
  Dice dice;
  std::set<std::pair<int, int>> kernels;
  for (int done = 0; done < count; ++done) {
    const Problem problem = draw_int8(dice, widest);
    INFO(to_text(problem));
    CHECK(methods()[choose(problem, kHopperFacts, 0).method].name == "integer");
    const auto x = any_int8_values(problem.type, span_of(problem, kImage), dice);
    const auto w = any_int8_values(problem.type, span_of(problem, kFilter), dice);
    const auto bias = any_int8_values(ElementType::f32, problem.filters, dice);
    auto ours = any_int8_values(problem.output_type(), span_of(problem, kResult), dice);
    auto expected = ours;
    const bool is_fused = dice.one_in(2);
    const auto operands_on = [&](void* y) {
      return Operands{{x.data(), w.data(), y},
                      y,
                      {y, problem.strides[kResult]},
                      {is_fused ? bias.data() : nullptr, {0, 1}},
                      is_fused};
    };
    run_emulated_int8(problem, operands_on(ours.data()), done % 2 == 0);
    run_on_cpu(problem, operands_on(expected.data()));
    CHECK((ours == expected));
    const integer::Plan plan = integer::make_plan(problem, x.data(), w.data());
    kernels.emplace(plan.tile_columns, plan.load_bytes);
  }
  return kernels;
}

TEST_CASE("The int8 kernels keep within their tensors") { check_int8(6, 20); }

TEST_CASE("Every int8 kernel computes the convolution", "[large]") {
  CHECK(check_int8(120, 150).size() == 6);
}

}  // namespace
}  // namespace dnnshim::test
