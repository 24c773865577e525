#include <set>

#include "core/text.h"
#include "kernels/convolution/emulated_halo.h"
#include "kernels/convolution/outcome.h"
#include "ops/convolution/methods.h"
#include "support/catch.h"

namespace dnnshim::test {
namespace {

using namespace convolution;

bool is_right(const HaloCase& one, bool is_reversed, std::optional<int> spiked = {}) {
  return agrees_with_cpu(
      one.problem, one.is_fused, [&](const Operands& operands) { run_emulated(one, operands, is_reversed); },
      spiked);
}

void add_paths(const HaloCase& one, std::set<std::string>& paths) {
  const int size = size_of(one.problem.type);
  if (const auto* plan = std::get_if<halo::FpropPlan>(&one.plan)) {
    paths.insert({concat("fprop patch ", size, plan->patch.uses_tma, plan->patch.row_bytes),
                  concat("filter ", size, plan->filter_form), concat("vectors ", size, plan->vectors),
                  concat("cluster ", size, plan->k_splits),
                  concat("stores by TMA ", size, plan->output.uses_tma)});
  } else {
    const auto& wgrad = std::get<halo::WgradPlan>(one.plan);
    paths.insert(
        {concat("wgrad patch ", size, wgrad.x.uses_tma, size == 2 ? wgrad.x.row_bytes : wgrad.box.side(0)),
         concat("gathers ", size, wgrad.inputs.gathers(kImage), wgrad.inputs.gathers(kResult)),
         concat("launches ", size, wgrad.inputs.images() < one.problem.batch),
         concat("split ", wgrad.splits > 1), concat("chunks ", wgrad.chunks > 1),
         concat("boxes of taps ", wgrad.tap_boxes.volume() > 1)});
  }
}

// Gives the paths through the kernels that were taken.
std::set<std::string> check_cases(int count, double most_products) {
  std::set<std::string> paths;
  int number = 0;
  for (const HaloCase& one : halo_cases(count, most_products)) {
    INFO("case " << number << ": " << to_text(one.problem));
    CHECK(is_right(one, number++ % 2 == 1));
    add_paths(one, paths);
  }
  return paths;
}

TEST_CASE("The halo kernels keep within their tensors") { check_cases(6, 5e3); }

TEST_CASE("Every path through the halo kernels computes the convolution", "[large]") {
  CHECK(check_cases(300, 3e6).size() == 59);
}

TEST_CASE("The halo kernels compute many larger convolutions", "[.many]") { check_cases(1500, 3e7); }

TEST_CASE("An infinity in x reaches only the results whose taps meet it", "[large]") {
  int number = 0;
  for (const HaloCase& one : halo_cases(90, 1e6)) {
    if (one.problem.direction == Direction::backward_data) continue;
    INFO(to_text(one.problem));
    CHECK(is_right(one, ++number % 2 == 0, kImage));
  }
}

TEST_CASE("A box of positions that overhangs dy multiplies nothing of x there", "[large]") {
  const Axis axis{37, 3, 1, 1, 1, 1};
  Problem problem{.direction = Direction::backward_filter,
                  .type = GENERATE(ElementType::bf16, ElementType::f32),
                  .channels = 8,
                  .filters = 8,
                  .axes = {axis, axis}};
  lay_out(problem, GENERATE(false, true));
  DeviceFacts facts = kHopperFacts;
  facts.multiprocessors = 2;
  const halo::WgradPlan plan = halo::plan_wgrad(problem, facts).value();
  REQUIRE(plan.boxes.volume() * plan.box.volume() > 37 * 37);
  CHECK(is_right({problem, plan, false}, false, kImage));
}

TEST_CASE("A 1x1 window on NCHW loads its planes by TMA, on every tile", "[large]") {
  int number = 0;
  std::array<int, 2> plans{};
  for (const halo::Tile& tile : halo::kFpropTiles) {
    for (const ElementType type : {ElementType::bf16, ElementType::f32}) {
      ++number;
      Problem problem{.direction = number % 4 < 2 ? Direction::forward : Direction::backward_data,
                      .type = type,
                      .batch = 3,
                      .channels = number % 3 == 0   ? 96
                                  : number % 3 == 1 ? 9
                                                    : 75,
                      .filters = number % 3 == 0 ? 32 : 21,
                      .groups = number % 3 == 0 ? 2 : 1,
                      .axes = {Axis{number % 5 * 4 + 4}, Axis{10}}};
      lay_out(problem, false);
      INFO(to_text(problem));
      for (const bool stores_by_tma : {false, true}) {
        const auto plan = halo::plan_fprop(problem, kHopperFacts, {tile, 1, stores_by_tma});
        if (!plan) continue;
        ++plans[stores_by_tma ? 1 : 0];
        CHECK(plan->patch.is_planar);
        CHECK(is_right({problem, *plan, false}, number % 3 == 0));
      }
    }
  }
  CHECK(plans[0] == number);
  CHECK(plans[1] >= number / 2);
}

TEST_CASE("A cluster splits the sum of a filter that is read transposed, in several panels", "[large]") {
  Problem problem{.direction = Direction::backward_data,
                  .type = ElementType::f16,
                  .channels = 128,
                  .filters = 128,
                  .axes = {Axis{3}, Axis{3}}};
  lay_out(problem, true);
  const halo::FpropPlan plan = halo::plan_fprop(problem, kHopperFacts, {halo::Tile{1, 128}, 2}).value();
  REQUIRE(plan.filter_form == halo::FilterForm::transposed);
  CHECK(is_right({problem, plan, false}, false));
}

#ifndef DNNSHIM_LACKS_CUTLASS
TEST_CASE(
    "The halo method comes before the dense one where it was measured to be quicker, and else after it") {
  const auto methods_for = [](std::int64_t batch, std::int64_t channels, std::int64_t size,
                              Direction direction) {
    const Axis axis{size, 3, 1, 1, 1, 1};
    Problem problem{.direction = direction,
                    .type = ElementType::bf16,
                    .batch = batch,
                    .channels = channels,
                    .filters = channels,
                    .axes = {axis, axis}};
    lay_out(problem, false);
    const std::size_t first = choose(problem, kHopperFacts).method;
    return concat(methods()[first].name, " ",
                  methods()[choose(problem, kHopperFacts, kAnyWorkspace, first + 1).method].name);
  };
  CHECK(methods_for(8, 320, 64, Direction::forward) == "halo dense");
  CHECK(methods_for(8, 1280, 16, Direction::backward_filter) == "dense halo_after_dense");
  CHECK(methods_for(1, 256, 14, Direction::forward) == "dense halo_after_dense");
}
#endif

}  // namespace
}  // namespace dnnshim::test
