#include <map>
#include <utility>

#include "kernels/convolution/cases.h"
#include "kernels/convolution/dense_cases.h"
#include "kernels/convolution/dense_host.h"
#include "kernels/convolution/outcome.h"
#include "ops/convolution/cpu.h"
#include "ops/convolution/dense/estimate.h"
#include "ops/convolution/implicit_gemm/fold.h"
#include "ops/convolution/methods.h"
#include "support/catch.h"

namespace dnnshim::test {
namespace {

using namespace convolution;

TEST_CASE("A dense plan's gathers and products add up to the convolution", "[convolution][dense]") {
  constexpr std::size_t kGuardBytes = 64;
  constexpr std::byte kNan{0xff};
  std::map<std::string_view, int> seen;
  int number = 0;
  for (const DenseCase& one : dense_cases(1000, 10, kHopperFacts)) {
    const Problem& problem = one.problem;
    const dense::Plan& plan = one.plan;
    INFO("case " << number << ": " << to_text(problem));
    const bool is_fused = number++ % 3 == 0 && problem.direction == Direction::forward;
    Bytes workspace(plan.workspace + kGuardBytes, kNan);
    CHECK(agrees_with_cpu(problem, is_fused, [&](const Operands& operands) {
      HostExecutor executor(problem, plan.k_splits, operands);
      CHECK(dense::schedule(problem, plan, operands, workspace.data(), executor).ok());
      CHECK(executor.misalignments() == 0);
    }));
    CHECK(std::count(workspace.end() - kGuardBytes, workspace.end(), kNan) == kGuardBytes);

    ++seen[dense::name_of(plan)];
    seen["cut into images"] += plan.chunk_images < problem.batch;
    seen["cut into rows"] +=
        plan.chunk_rows < length_of(plan.axes[plan.cut_axis], dense::cut_tensor(problem));
    seen["gathered output"] += plan.gathers[problem.output()] && problem.beta == 0;
    seen[problem.output() == kFilter ? "split wgrad" : "split fprop"] += plan.k_splits > 1;
  }
  CHECK(seen.size() == 9);
  for (const auto& [kind, count] : seen) {
    INFO(kind);
    CHECK(count >= 10);
  }
}

TEST_CASE("Folded windows give the same sums, in a few launches with long lines", "[convolution][dense]") {
  const auto [channels, axes, lines_last, lines_first] = GENERATE(table<int, std::vector<Axis>, int, int>({
      {3, {{32, 16, 16}, {48, 16, 16}}, 48, 16},
      {3, {{28, 14, 14}, {28, 14, 14}}, 42, 14},
      {3, {{2, 2, 2}, {14, 14, 14}, {14, 14, 14}}, 1176, 1176},
      {2, {{1}, {40, 8, 8}}, 16, 8},
      {1, {{12, 6, 6}, {6, 6}}, 36, 36},
  }));
  for (int form = 0; form < 3 * 2; ++form) {
    Problem problem{.direction = static_cast<Direction>(form % 3),
                    .type = ElementType::f16,
                    .batch = 2,
                    .channels = channels,
                    .filters = 8,
                    .axis_count = static_cast<int>(axes.size()),
                    .beta = form < 2 ? 2.0 : 0.0};
    std::ranges::copy(axes, problem.axes.begin());
    lay_out(problem, form < 3);
    INFO(to_text(problem));
    const Problem folded = fold_windows(problem).value();
    CHECK(folded.channels == (form < 3 ? lines_last : lines_first));
    const dense::Plan plan = dense::make_plan(folded, kHopperFacts).value();
    Bytes workspace(plan.workspace);
    CHECK(agrees_with_cpu(problem, problem.direction == Direction::forward, [&](const Operands& operands) {
      HostExecutor executor(folded, plan.k_splits, operands);
      CHECK(dense::schedule(folded, plan, operands, workspace.data(), executor).ok());
      CHECK(executor.misalignments() == 0);
    }));
  }
}

TEST_CASE("Windows stay unfolded where that is quicker", "[convolution][dense]") {
  const auto is_folded = [](Direction direction, int batch, int channels, int window, bool channels_last) {
    const Axis axis{14L * window, window, window};
    Problem problem{
        .direction = direction, .batch = batch, .channels = channels, .filters = 768, .axes = {axis, axis}};
    lay_out(problem, channels_last);
    return dense::form_of(problem, kHopperFacts).channels != channels;
  };
  CHECK(is_folded(Direction::forward, 1, 3, 16, false));
  CHECK(is_folded(Direction::backward_data, 64, 3, 16, false));
  CHECK(is_folded(Direction::backward_data, 1, 3, 16, true));
  CHECK_FALSE(is_folded(Direction::backward_data, 1, 3, 16, false));
  CHECK(is_folded(Direction::backward_filter, 64, 3, 16, true));
  CHECK_FALSE(is_folded(Direction::backward_filter, 64, 128, 8, true));
}

TEST_CASE("Windows that leave part of the image out are folded only where it is read",
          "[convolution][dense]") {
  Problem problem{.channels = 3, .filters = 8, .axes = {Axis{20, 8, 8}, Axis{20, 8, 8}}};
  lay_out(problem, GENERATE(false, true));
  const Problem folded = fold_windows(problem).value();
  CHECK(agrees_with_cpu(problem, false, [&](const Operands& operands) { run_on_cpu(folded, operands); }));
  problem.direction = Direction::backward_data;
  CHECK_FALSE(fold_windows(problem));
}

TEST_CASE("Older cards split a layer with few tiles, if there is workspace", "[convolution][dense]") {
  DeviceFacts facts = kHopperFacts;
  facts.tensor_cores = TensorCores::ampere;
  const Axis axis{7, 3, 1, 1, 1, 1};
  Problem problem{
      .type = ElementType::bf16, .batch = 4, .channels = 768, .filters = 768, .axes = {axis, axis}};
  lay_out(problem, true);
  CHECK(methods()[choose(problem, facts).method].name == "dense_split");
  CHECK(methods()[choose(problem, facts, 0).method].name == "dense");
  problem.batch = 64;
  CHECK(methods()[choose(problem, facts).method].name == "dense");
}

TEST_CASE("A sliced layer's workspace never falls as the batch grows", "[convolution][dense]") {
  DeviceFacts facts = kHopperFacts;
  facts.tensor_cores = TensorCores::ampere;
  Problem problem{.direction = Direction::backward_data,
                  .channels = 512,
                  .filters = 4096,
                  .axes = {Axis{7, 7}, Axis{7, 7}}};
  lay_out(problem, false);
  for (std::size_t asked = 0; problem.batch <= 16; ++problem.batch) {
    const Choice choice = choose(problem, facts);
    CHECK(methods()[choice.method].name == "sliced");
    CHECK(choice.workspace >= std::exchange(asked, choice.workspace));
  }
}

TEST_CASE("A dense plan stays within the workspace asked for", "[convolution][dense]") {
  for (const DenseCase& one : dense_cases(2000, 300, kHopperFacts)) {
    const Demand asked = dense::demand(one.problem, one.facts);
    const auto plan = dense::make_plan(dense::form_of(one.problem, one.facts), one.facts);
    INFO(to_text(one.problem));
    if (asked && plan) CHECK(plan->workspace <= *asked);
  }
}

TEST_CASE("A dense workspace keeps every smaller batch on tensor cores", "[convolution][dense]") {
  const auto [channels, filters, axis] = GENERATE(table<int, int, Axis>({{256, 512, {56, 1, 2}},
                                                                         {64, 256, {56}},
                                                                         {61, 67, {112, 3, 1, 1, 1, 1}},
                                                                         {128, 128, {56, 3, 2, 1, 1, 1}},
                                                                         {512, 512, {7, 3, 1, 1, 1, 1}}}));
  for (int form = 0; form < 3 * 2 * 2; ++form) {
    Problem problem{.direction = static_cast<Direction>(form % 3),
                    .type = form % 2 == 0 ? ElementType::f32 : ElementType::f16,
                    .channels = channels,
                    .filters = filters,
                    .axes = {axis, axis}};
    lay_out(problem, form >= 6);
    std::size_t most_used = 0;
    int shortfalls = 0;
    for (; problem.batch <= 130; ++problem.batch) {
      const auto plan = dense::make_plan(dense::form_of(problem, kHopperFacts), kHopperFacts);
      most_used = std::max(most_used, plan.value_or(dense::Plan{}).workspace);
      const std::size_t asked = dense::demand(problem, kHopperFacts).value_or(most_used);
      for (Problem smaller = problem; asked < most_used && smaller.batch > 0; --smaller.batch)
        shortfalls += !methods()[choose(smaller, kHopperFacts, asked).method].has_tensor_cores();
    }
    INFO(to_text(problem));
    CHECK(shortfalls == 0);
  }
}

TEST_CASE("A 16-bit filter gradient stays on tensor cores within the modest workspace",
          "[convolution][dense]") {
  const auto [channels, size, is_nhwc] = GENERATE(table<int, int, bool>({{64, 56, true},
                                                                         {256, 14, true},
                                                                         {512, 7, true},
                                                                         {1280, 16, true},
                                                                         {64, 56, false},
                                                                         {256, 14, false}}));
  const Axis axis{size, 3, 1, 1, 1, 1};
  Problem problem{.direction = Direction::backward_filter,
                  .type = ElementType::f16,
                  .batch = 64,
                  .channels = channels,
                  .filters = channels,
                  .axes = {axis, axis}};
  lay_out(problem, is_nhwc);
  INFO(to_text(problem));
  CHECK(methods()[choose(problem, kHopperFacts, kModestWorkspace).method].has_tensor_cores() == kHasCutlass);
}

TEST_CASE("The estimate that chooses a method does not depend on beta", "[convolution][dense]") {
  const Axis axis{56, 3, 2, 1, 1, 1};
  Problem problem{.direction = Direction::backward_data,
                  .type = ElementType::f16,
                  .batch = 32,
                  .channels = 64,
                  .filters = 128,
                  .axes = {axis, axis}};
  lay_out(problem, false);
  const std::optional<double> plain = dense::estimate(problem, kHopperFacts);
  REQUIRE(plain.has_value() == kHasCutlass);
  problem.beta = 1;
  CHECK(dense::estimate(problem, kHopperFacts) == plain);
}

// Ampere's mainloop would overflow an int.
TEST_CASE("A dy with widely spaced positions is gathered, or split less", "[convolution][dense]") {
  Problem problem{.direction = Direction::backward_filter, .batch = 4096, .channels = 64, .filters = 64};
  lay_out(problem, true);
  const std::int64_t step = problem.strides[kResult][0] = GENERATE(1 << 16, 1 << 23);
  const dense::Plan plan = dense::make_plan(problem, kHopperFacts).value_or(dense::Plan{});
  CHECK(plan.workspace > 0);
  CHECK((plan.gathers[kResult] || step * plan.k_splits * 32 * 32 < (std::int64_t{1} << 31)));
}

TEST_CASE("A huge image is cut into slices that fit the workspace", "[convolution][dense]") {
  Problem problem{.type = ElementType::bf16,
                  .channels = 16,
                  .filters = 16,
                  .axis_count = 3,
                  .axes = {Axis{124}, Axis{1282, 3}, Axis{722, 3}}};
  problem.direction = GENERATE(Direction::forward, Direction::backward_data, Direction::backward_filter);
  lay_out(problem, GENERATE(false, true));
  const dense::Plan plan = dense::make_plan(problem, kHopperFacts).value_or(dense::Plan{.chunk_rows = 0});
  CHECK(plan.chunk_rows > 0);
  CHECK(plan.chunk_rows * 16LL * 1282 * 722 < (1LL << 31) / 2);
  CHECK(plan.workspace <= kMostWorkspace);
}

}  // namespace
}  // namespace dnnshim::test
