#include <algorithm>
#include <random>

#include "kernels/cards.h"
#include "kernels/convolution/cases.h"
#include "ops/convolution/depthwise/plan_parts.h"
#include "ops/convolution/reference.h"
#include "support/catch.h"

namespace dnnshim::test::depthwise_plans {
namespace {

using namespace convolution;
using namespace depthwise;

Problem layer(Direction direction, ElementType type, bool channels_last, std::int64_t batch,
              std::int64_t channels, const Axis& down, const Axis& across) {
  Problem problem{.direction = direction,
                  .type = type,
                  .batch = batch,
                  .channels = channels,
                  .filters = channels,
                  .groups = channels,
                  .axes = {down, across}};
  lay_out(problem, channels_last);
  return problem;
}

Plan plan_for(const Problem& problem, const DeviceFacts& facts = kHopperFacts) {
  const std::optional<Plan> plan = make_plan(problem, facts);
  REQUIRE(plan.has_value());
  return plan.value_or(Plan{});
}

// Stands for a set of products, in any order.
struct Terms {
  std::int64_t count = 0;
  std::uint64_t digest = 0;

  void add(std::int64_t image, std::int64_t filter, std::int64_t result) {
    const std::uint64_t mixed = ((image * 4099 + filter) * 1000003 + result) * 0x9e3779b97f4a7c15U;
    digest += (mixed ^ mixed >> 29) * mixed;
    ++count;
  }
};

Terms terms_of_formula(const Problem& problem) {
  const auto offset = [&](int tensor, const reference::Element& element) {
    const Strides& strides = problem.strides[tensor];
    return element.outer * strides[0] + element.channel * strides[1] + element.at[0] * strides[2] +
           element.at[1] * strides[3];
  };
  Problem wgrad = problem;
  wgrad.direction = Direction::backward_filter;
  Terms terms;
  for (reference::Element tap; tap.outer < problem.filters; ++tap.outer) {
    do {
      reference::for_each_term(wgrad, tap, [&](const auto& image, const auto& filter, const auto& result) {
        terms.add(offset(kImage, image), offset(kFilter, filter), offset(kResult, result));
      });
    } while (reference::detail::advance(problem.shape(kFilter), tap));
  }
  return terms;
}

// The products that one thread keeps, from the rows that its block has at hand.
void slide_over_plane(const Problem& problem, const Plan& plan, const ThreadCoords& coords, Range block_steps,
                      int image, int channel, Terms& terms) {
  const Stencil& k = plan.stencil;
  const SlideParams& slide = plan.slide;
  const bool wgrad = is_wgrad(problem);
  const Range source_rows = slide.source_rows(k, block_steps, wgrad);
  const Range target_rows = slide.target_rows(k, block_steps, wgrad);
  const Range owned = slide.target_rows(k, coords.steps, wgrad);
  const auto offset = [&](const Planes& planes, int row, int column) {
    return image * planes.image_stride + channel * planes.channel_stride +
           std::int64_t{row} * planes.row_stride + std::int64_t{column} * planes.column_stride;
  };
  for (int step = wgrad ? coords.steps.begin : slide.first_step(k, coords.steps, false);
       step < coords.steps.end; ++step) {
    for (int pair = 0; pair < k.live_rows() * k.reads(); ++pair) {
      const int tap_row = k.tap_row(pair / k.reads(), pair % k.reads());
      const int from_row = slide.source.first_row + step * k.reads() + pair % k.reads();
      const int to_row = slide.target.first_row + step * k.writes() + pair / k.reads();
      if (tap_row < 0 || !source_rows.holds(from_row) || !target_rows.holds(to_row) || !owned.holds(to_row))
        continue;
      for (int i = 0; i < k.columns() * k.window; ++i) {
        const int met = k.source_column(i / k.window, i % k.window);
        const int from_column = slide.source_column(k, coords.strip) + met;
        const int to_column = slide.target_column(k, coords.strip) + i / k.window;
        if (!Range{0, k.source_columns()}.holds(met) || !Range{0, slide.source.columns}.holds(from_column) ||
            !Range{0, slide.target.columns}.holds(to_column))
          continue;
        std::int64_t x = offset(slide.source, from_row, from_column);
        std::int64_t y = offset(slide.target, to_row, to_column);
        if (source_of(problem) == kResult) std::swap(x, y);
        terms.add(x,
                  plan.taps.first + channel * plan.taps.filter_stride + tap_row * plan.taps.strides[1] +
                      i % k.window * plan.taps.strides[2],
                  y);
      }
    }
  }
}

// With a vector to spare for a run that starts inside one.
bool has_room(const Problem& problem, const Plan& plan, Range steps) {
  const auto needed = [&](const Planes& planes, Range rows) {
    return ((plan.slide.slab_channels - 1) * planes.rows + rows.size()) * planes.columns +
           16 / size_of(problem.type);
  };
  const SlideParams& slide = plan.slide;
  return needed(slide.source, slide.source_rows(plan.stencil, steps, is_wgrad(problem))) <=
             plan.planes.source_capacity &&
         needed(slide.target, slide.target_rows(plan.stencil, steps, is_wgrad(problem))) <=
             plan.planes.target_capacity;
}

Terms terms_of_plan(const Problem& problem, const Plan& plan) {
  const SlideParams& slide = plan.slide;
  const bool staged = plan.kernel == Kernel::planes;
  Terms terms;
  for (int block = 0; block < plan.blocks; ++block) {
    const Slab slab = slide.slab(block);
    if (staged && !has_room(problem, plan, plan.planes.chunk_steps(slide, slab)))
      FAIL("a chunk does not fit");
    for (int i = 0; i < plan.threads * plan.width; ++i) {
      const ThreadCoords coords = staged ? plan.planes.coords(slide, slab, i)
                                         : plan.channels.coords(slide, slab, i / plan.width, plan.width);
      const int channel = slab.first + coords.channel + i % plan.width;
      if (coords.channel >= slab.channels || coords.steps.size() == 0) continue;
      const Range block_steps = staged ? plan.planes.chunk_steps(slide, slab) : coords.steps;
      for (int image = coords.image; image < slide.images; image += slide.image_groups)
        slide_over_plane(problem, plan, coords, block_steps, image, channel, terms);
    }
  }
  return terms;
}

TEST_CASE("A depthwise sliding window takes each product of the formula once", "[convolution]") {
  std::mt19937 random(7);
  const auto draw = [&](int least, int most) {
    return least + static_cast<int>(random() % (most - least + 1));
  };
  for (int round = 0; round < 400; ++round) {
    const int window = 3 + 2 * draw(0, 2);
    const int stride = draw(1, 2);
    const bool large = round % 20 == 0;
    std::array<Axis, 2> axes;
    for (Axis& axis : axes) {
      axis = {
          large ? draw(90, 130) : draw(1, 20), window, stride, 1, draw(0, window + 1), draw(0, window + 1)};
      while (axis.result_size() == 0) ++axis.size;
    }
    const auto type = draw(0, 1) == 0 ? ElementType::f16 : ElementType::f32;
    const bool channels_last = draw(0, 1) == 0;
    const int channels = 2 * (large ? 1 : round % 20 == 1 ? draw(33, 40) : draw(1, 4));
    Problem problem = layer(static_cast<Direction>(round % 3), type, channels_last, large ? 1 : draw(1, 3),
                            channels, axes[0], axes[1]);
    problem.flips_filter = draw(0, 1) == 0;
    DeviceFacts facts = kHopperFacts;
    if (draw(0, 2) != 0) facts.multiprocessors = 1;
    INFO(to_text(problem));
    const Plan plan = plan_for(problem, facts);
    REQUIRE((plan.kernel == Kernel::channels || plan.kernel == Kernel::planes));
    const Terms wanted = terms_of_formula(problem);
    const Terms taken = terms_of_plan(problem, plan);
    REQUIRE(taken.count == wanted.count);
    REQUIRE(taken.digest == wanted.digest);
  }
}

TEST_CASE("Depthwise plans fit every card, and their workspace is bounded", "[convolution]") {
  for (const DeviceFacts& facts : kCards) {
    // The sums of 2,048 threads for each multiprocessor, or those of one large image.
    const std::size_t most = std::max(facts.multiprocessors * (400 << 10), 32 << 20);
    for (const Axis& axis :
         {Axis{112, 3, 2, 1, 1, 1}, Axis{7, 7, 1, 1, 3, 3}, Axis{1500, 5}, Axis{28, 31, 1, 1, 15, 15},
          Axis{572, 51}, Axis{300, 200}, Axis{33, 3, 1, 12, 12, 12}}) {
      for (int form = 0; form < 3 * 2 * 2 * 2; ++form) {
        const Problem problem =
            layer(static_cast<Direction>(form % 3), form / 3 % 2 == 0 ? ElementType::f16 : ElementType::f32,
                  form / 6 % 2 == 0, form < 12 ? 1 : 4'000'000 / (axis.size * axis.size), 24, axis, axis);
        INFO(to_text(problem));
        const Plan plan = plan_for(problem, facts);
        CHECK(plan.blocks > 0);
        CHECK(plan.threads <= 256);
        CHECK(plan.shared_bytes <= facts.shared_bytes_per_block);
        CHECK(workspace_bytes(problem, plan) <= (is_wgrad(problem) ? most : 0));
      }
    }
  }
}

TEST_CASE("A depthwise workspace also serves every smaller batch", "[convolution]") {
  for (const Axis& axis : {Axis{112, 3, 2, 1, 1, 1}, Axis{56, 3, 1, 1, 1, 1}, Axis{28, 5, 1, 1, 2, 2},
                           Axis{7, 7, 1, 1, 3, 3}, Axis{28, 13, 1, 1, 6, 6}, Axis{9, 3, 1, 2, 2, 2}}) {
    for (int form = 0; form < 2 * 2 * 3; ++form) {
      std::vector<std::size_t> demands;
      Problem problem;
      for (int batch = 1; batch <= 260; ++batch) {
        problem = layer(Direction::backward_filter, form % 2 == 0 ? ElementType::f16 : ElementType::f32,
                        form / 2 % 2 == 0, batch, std::array{8, 144, 960}[form / 4], axis, axis);
        demands.push_back(demand(problem, kHopperFacts).value_or(0));
      }
      INFO(to_text(problem));
      CHECK(demands.front() > 0);
      CHECK(std::ranges::is_sorted(demands));
    }
  }
}

TEST_CASE("Depthwise layers get the kernel meant for them", "[convolution]") {
  const Axis usual{56, 3, 1, 1, 1, 1};
  const Axis dilated{56, 3, 1, 2, 2, 2};
  const Axis sparse{33, 3, 1, 18, 18, 18};
  const Axis strided{56, 3, 3, 1, 1, 1};
  const Axis wide{572, 51};
  for (const Direction direction :
       {Direction::forward, Direction::backward_data, Direction::backward_filter}) {
    CHECK(plan_for(layer(direction, ElementType::f16, true, 64, 144, usual, usual)).kernel ==
          Kernel::channels);
    CHECK(plan_for(layer(direction, ElementType::f32, false, 64, 144, usual, usual)).kernel ==
          Kernel::planes);
    CHECK(plan_for(layer(direction, ElementType::f32, false, 75, 1, wide, wide)).kernel == Kernel::wide);
    CHECK(plan_for(layer(direction, ElementType::f32, false, 64, 144, dilated, dilated)).kernel ==
          Kernel::runs);
    CHECK(plan_for(layer(direction, ElementType::f32, false, 64, 144, sparse, sparse)).kernel ==
          (direction == Direction::backward_filter ? Kernel::runs : Kernel::direct));
    CHECK(plan_for(layer(direction, ElementType::f32, true, 64, 144, sparse, sparse)).kernel == Kernel::runs);
    CHECK(plan_for(layer(direction, ElementType::f32, false, 64, 144, strided, strided)).kernel ==
          Kernel::direct);
    CHECK(plan_for(layer(direction, ElementType::f16, true, 64, 143, usual, usual)).kernel == Kernel::runs);
    CHECK_FALSE(demand(layer(direction, ElementType::f64, false, 64, 144, usual, usual), kHopperFacts));
    Problem grouped = layer(direction, ElementType::f32, false, 64, 144, usual, usual);
    Problem first_layer = layer(direction, ElementType::f32, false, 64, 1, usual, usual);
    first_layer.filters = 64;
    CHECK_FALSE(demand(first_layer, kHopperFacts));
    grouped.groups = 72;
    CHECK_FALSE(demand(grouped, kHopperFacts));
  }
}

}  // namespace
}  // namespace dnnshim::test::depthwise_plans
