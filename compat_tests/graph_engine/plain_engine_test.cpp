#include <algorithm>
#include <cstring>

#include "emulated_engine.h"
#include "graph/engines/engines.h"
#include "graph/interpreter.h"
#include "graph/plain/chain.h"
#include "graph/plain/workspace.h"
#include "graph_run.h"
#include "graph_texts.h"
#include "problems/draw.h"
#include "support/catch.h"

namespace dnnshim::test {
namespace {

using graph::plain::FusedStep;

graph::plain::Plan plan_of(const GraphRun& run) {
  return graph::plain::make_plan(run.lowered, kHopperFacts, false);
}

void run_plain(GraphRun& run, bool is_reversed = false) {
  run_emulated(run.lowered, plan_of(run), run.addresses, is_reversed);
}

void check_random_graphs(std::int64_t count, std::uint64_t seed, std::int64_t largest) {
  bool is_reversed = false;
  harness::random_problems(count, seed, largest, {"graph"}, [&](const harness::ProblemPointer& problem) {
    INFO(problem->text);
    GraphRun run(problem);
    run_plain(run, is_reversed = !is_reversed);
    CHECK(run.faults() == 0);
  });
}

TEST_CASE("the plain engine's kernels pass the referee on small random graphs") {
  check_random_graphs(40, 1, 100);
}

TEST_CASE("the plain engine's kernels pass the referee on larger random graphs", "[large]") {
  check_random_graphs(400, 2, 5000);
}

TEST_CASE("the plain engine's kernels pass the referee on many random graphs", "[.many]") {
  check_random_graphs(3000, 3, 20'000);
}

TEST_CASE("a chain of pointwise operations is one kernel, and needs no workspace") {
  GraphText text;
  const Integers dims{2, 8, 5, 5};
  int x = text.pointwise("mul", text.tensor("bf16", dims), text.scalar("0.5"), text.inner(dims));
  x = text.pointwise("add", x, text.tensor("bf16", {1, 8, 1, 1}), text.inner(dims));
  text.pointwise("gelu_fwd", x, -1, text.tensor("bf16", dims));
  const graph::plain::Plan plan = plan_of(GraphRun(text.text()));
  CHECK(plan.steps.size() == 1);
  CHECK(plan.workspace_bytes == 0);
}

TEST_CASE("a chain on whole vectors has its own kernel, with any broadcast and any result used again") {
  const Integers dims{3, 5, 2, 152};
  for (const char* type : {"bf16", "f16", "f32"}) {
    for (const Integers& broadcast : {Integers{1, 5, 1, 1}, {3, 1, 2, 152}, {1, 5, 1, 152}}) {
      GraphText text;
      const int half = text.pointwise("mul", text.tensor(type, dims), text.scalar("0.5"), text.inner(dims));
      int x = text.pointwise("sub", text.tensor(type, broadcast), half, text.inner(dims));
      x = text.pointwise("tanh_fwd", x, -1, text.inner(dims));
      text.pointwise("add", x, half, text.tensor(type, dims));
      GraphRun run(text.text());
      INFO(text.text());
      const graph::plain::Plan plan = plan_of(run);
      const graph::plain::Step bound =
          graph::plain::bind(plan.steps.front(), run.lowered, plan, run.addresses, nullptr);
      CHECK(as_chain(std::get<FusedStep>(bound)).has_value());
      run_plain(run);
      CHECK(run.faults() == 0);
    }
  }
}

TEST_CASE("a long reduction is split among blocks, along rows or across them") {
  for (const Integers& kept : {Integers{1, 1, 1}, {1, 1, 3}}) {
    GraphText text;
    text.reduction(CUDNN_REDUCE_TENSOR_ADD, text.tensor("f16", {1, 40'000, 3}), text.tensor("f32", kept));
    GraphRun run(text.text());
    CHECK(std::get<FusedStep>(plan_of(run).steps.front()).splits > 1);
    run_plain(run);
    CHECK(run.faults() == 0);
  }
}

void check_in_place(const GraphText& text, int input, int output) {
  GraphRun run(text.text());
  run.address_of(output) = run.address_of(input);
  run_plain(run);
  std::ranges::copy(run.buffer_of(input), run.buffer_of(output).begin());
  CHECK(run.faults() == 0);
}

TEST_CASE("an output may lie on an input that is still needed") {
  GraphText text;
  const Integers dims{1, 4, 4};
  const int x = text.tensor("f32", dims);
  const int y = text.tensor("f32", dims);
  SECTION("by another output") {
    text.pointwise("neg", x, -1, y);
    text.pointwise("exp", x, -1, text.tensor("f32", dims));
  }
  SECTION("by an output that is a view of it") {
    text.pointwise("neg", x, -1, y);
    const int view = text.tensor("f32", dims);
    text.operation(concat("transpose(xdesc=@", x, ",ydesc=@", view, ",permutation=0x2x1)"), view);
  }
  SECTION("by its own second half") {
    const auto half = [&](int first) {
      const int part = text.inner({1, 4, 2});
      return text.operation(concat("slice(xdesc=@", x, ",ydesc=@", part, ",start_indices=0x0x", first,
                                   ",limit_indices=1x4x", first + 2, ")"),
                            part);
    };
    const int left = half(0);
    text.operation(concat("concat(axis=2,input_descs=@", half(2), "/", left, ",output_desc=@", y, ")"), y);
  }
  check_in_place(text, x, y);
}

TEST_CASE("a chain still fits its kernel when a later one has a value that they share stored") {
  GraphText text;
  const Integers dims{1, 1, 5};
  const auto plus_inputs = [&](int sum, int count) {
    while (count-- > 0) sum = text.pointwise("add", sum, text.tensor("f32", dims), text.inner(dims));
    return sum;
  };
  const int a = text.tensor("f32", dims);
  int shared = a;
  for (int i = 0; i < 8; ++i) shared = text.pointwise("tanh_fwd", shared, -1, text.inner(dims));
  const int first = plus_inputs(shared, 7);
  text.pointwise("add", first, a, text.tensor("f32", dims));
  const int second = plus_inputs(text.tensor("f32", dims), 7);
  text.pointwise("add", shared, second, text.tensor("f32", dims));
  GraphRun run(text.text());
  run_plain(run);
  CHECK(run.faults() == 0);
}

TEST_CASE("a buffer of the workspace is used again once its tensor is dead") {
  GraphText text;
  const Integers dims{1, 64, 64};
  int x = text.tensor("f32", dims);
  for (int i = 0; i < 6; ++i)
    x = text.matmul(x, text.tensor("f32", dims), i < 5 ? text.inner(dims) : text.tensor("f32", dims));
  CHECK(plan_of(GraphRun(text.text())).workspace_bytes < 3 * 64 * 64 * 4);
}

TEST_CASE("engine 0 asks no workspace for a convolution, since XLA without autotuning gives none") {
  int others_ask = 0;
  harness::random_problems(300, 3, 20'000, {"graph"}, [&](const harness::ProblemPointer& problem) {
    const graph::Lowered lowered = lowered_of(*problem);
    const auto convolves = [](const graph::Value& value) { return value.as<graph::Convolve>() != nullptr; };
    if (std::ranges::none_of(lowered.values, convolves)) return;
    INFO(problem->text);
    others_ask += static_cast<int>(graph::suggest(lowered, kHopperFacts).at(0)->workspace_bytes > 0);
    CHECK(graph::prepare(lowered, kHopperFacts, 0)->workspace_bytes == 0);
  });
  CHECK(others_ask > 0);
}

TEST_CASE("the plain engine draws the CPU backend's random numbers") {
  for (const char* settings :
       {"distribution=29:0,bernoulli_dist_probability=double:0.7",
        "distribution=29:1,uniform_dist_minimum=double:1,uniform_dist_maximum=double:3"}) {
    GraphText text;
    const int y = text.tensor("f32", {2, 3, 11});
    text.operation(concat("rng(desc=@", text.node(concat("rng(", settings, ")")),
                          ",seed=-1234567890123456789,ydesc=@", y, ")"),
                   y);
    GraphRun plain(text.text());
    GraphRun interpreted(text.text());
    run_plain(plain);
    graph::interpret(interpreted.lowered, interpreted.addresses);
    CHECK(std::ranges::equal(plain.buffer_of(y), interpreted.buffer_of(y)));
  }
}

}  // namespace
}  // namespace dnnshim::test
