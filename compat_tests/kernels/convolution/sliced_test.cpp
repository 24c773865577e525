#include "kernels/convolution/outcome.h"
#include "ops/convolution/methods.h"
#include "ops/convolution/sliced/plan.h"
#include "support/catch.h"

namespace dnnshim::test {
namespace {

using namespace convolution;

TEST_CASE("The slices of a convolution make the whole", "[convolution]") {
  const Axis axis{4, 2, 1, 1, 1, 0};
  Problem problem{.direction = static_cast<Direction>(GENERATE(0, 1, 2)),
                  .type = ElementType::f16,
                  .batch = 2,
                  .channels = 19,
                  .filters = 21,
                  .axes = {axis, axis},
                  .beta = 2};
  lay_out(problem, GENERATE(false, true));
  const std::int64_t width = sliced::slice_width(problem, 800);
  REQUIRE(width == 8);
  CHECK(agrees_with_cpu(problem, problem.direction == Direction::forward, [&](const Operands& operands) {
    for (std::int64_t first = 0; first < sliced::whole_width(problem); first += width) {
      const sliced::Slice slice = sliced::slice_at(problem, operands, first, width);
      run_on_cpu(slice.problem, slice.operands);
    }
  }));
}

TEST_CASE("A filter that outgrows the workspace stays on tensor cores", "[convolution]") {
  const Axis axis{40, 7, 2, 1, 3, 3};
  Problem problem{.direction = static_cast<Direction>(GENERATE(0, 1, 2)),
                  .batch = 2,
                  .channels = 1280,
                  .filters = 1280,
                  .axes = {axis, axis}};
  lay_out(problem, false);
  CHECK(methods()[choose(problem, kHopperFacts).method].name == (kHasCutlass ? "sliced" : "general"));
}

}  // namespace
}  // namespace dnnshim::test
