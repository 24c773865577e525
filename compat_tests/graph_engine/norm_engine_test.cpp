#include <algorithm>

#include "emulated_engine.h"
#include "graph_run.h"
#include "graph_texts.h"
#include "ops/batch_norm/launch.h"
#include "problems/draw.h"
#include "problems/parse.h"
#include "problems/suite.h"
#include "support/catch.h"

namespace dnnshim::test {
namespace {

struct RowNorm {
  std::string type = "bf16";
  std::int64_t rows = 1;
  std::int64_t width = 8;
  bool is_backward = false;
  bool is_centred = true;
  std::string parameter_type = "f32";

  std::string text() const {
    GraphText graph;
    const int x = graph.tensor(type, {rows, width, 1});
    const int result = graph.tensor(type, {rows, width, 1});
    const auto parameters = [&] { return graph.tensor(parameter_type, {1, width, 1}); };
    const auto statistics = [&] { return graph.tensor("f32", {rows, 1, 1}); };
    const char* pass = is_backward ? "bwd_" : "fwd_";
    std::string items =
        concat(pass, "mode=", CUDNN_TYPE_NORM_MODE, ":", is_centred ? CUDNN_LAYER_NORM : CUDNN_RMS_NORM);
    const auto add = [&](const char* name, int tensor) { items += concat(",", pass, name, "=@", tensor); };
    add("xdesc", x);
    add("scale_desc", parameters());
    add("inv_variance_desc", statistics());
    if (is_centred) add("mean_desc", statistics());
    if (is_centred) add(is_backward ? "dbias_desc" : "bias_desc", parameters());
    add(is_backward ? "dxdesc" : "ydesc", result);
    if (is_backward) {
      add("dydesc", graph.tensor(type, {rows, width, 1}));
      add("dscale_desc", parameters());
    } else {
      add("epsilon_desc", graph.scalar("0.125", 3));
      items += concat(",fwd_phase=", CUDNN_TYPE_NORM_FWD_PHASE, ":", CUDNN_NORM_FWD_TRAINING);
    }
    graph.operation(concat(is_backward ? "norm_backward(" : "norm_forward(", items, ")"), result);
    return graph.text();
  }
};

// So few multiprocessors that a group has several rows.
graph::LayerNorm layer_norm_of(const GraphRun& run) {
  DeviceFacts facts = kHopperFacts;
  facts.multiprocessors = 2;
  return std::get<graph::LayerNorm>(graph::suggest(run.lowered, facts).at(0)->work);
}

void check_row_norm(const RowNorm& norm, bool is_reversed) {
  CAPTURE(norm.type, norm.rows, norm.width, norm.is_backward, norm.is_centred, norm.parameter_type);
  GraphRun run(norm.text());
  run_emulated(run.lowered, layer_norm_of(run), run.addresses, is_reversed);
  CHECK(run.faults() == 0);
}

TEST_CASE("the layer norm kernels keep within their tensors") {
  for (const bool is_backward : {false, true}) {
    check_row_norm({"f16", 3, 11, is_backward}, false);
    check_row_norm({"f32", 3, 16, is_backward}, true);
  }
}

TEST_CASE("the layer norm kernels pass the referee at each way of sharing a row", "[large]") {
  int turn = 0;
  for (const auto& [rows, width] :
       {std::pair{700, 1}, {150, 40}, {21, 768}, {9, 777}, {9, 1032}, {3, 4096}}) {
    for (const char* type : {"f16", "bf16", "f32"}) {
      for (const bool is_backward : {false, true}) {
        ++turn;
        check_row_norm({type, rows, width, is_backward, turn % 5 < 3, turn % 7 < 3 ? type : "f32"},
                       turn % 4 < 2);
      }
    }
  }
}

TEST_CASE("faults planted in layer norm are found") {
  for (const bool is_backward : {false, true}) {
    GraphRun run(RowNorm{"bf16", 2, 24, is_backward}.text());
    graph::LayerNorm work = layer_norm_of(run);
    work.problem.is_centred = false;
    run_emulated(run.lowered, work, run.addresses, false);
    CHECK(run.faults() > 0);
  }
}

TEST_CASE("rows that are too wide for the registers get the plain engine") {
  const auto is_tuned = [](std::int64_t width, bool is_backward) {
    return graph::suggest(lowered_of(RowNorm{"f32", 2, width, is_backward}.text()), kHopperFacts)
        .at(0)
        ->is_tuned();
  };
  CHECK((is_tuned(16384, false) && !is_tuned(16385, false)));
  CHECK((is_tuned(12288, true) && !is_tuned(12289, true)));
}

TEST_CASE("the benchmark's norms have kernels of their own") {
  int norms = 0;
  harness::load_suite("graph-bench", [&](const harness::ProblemPointer& problem) {
    const graph::Lowered lowered = lowered_of(*problem);
    if (!lowered.norm) return;
    ++norms;
    CHECK(graph::suggest(lowered, kHopperFacts).at(0)->is_tuned());
  });
  CHECK(norms == 8);
}

TEST_CASE("instance norm as a batch norm of each sample passes the referee") {
  const std::string strides = GENERATE("160x1x40x8", "160x20x5x1");
  int matched = 0;
  harness::load_suite("graph-bench", [&](const harness::ProblemPointer& large) {
    if (large->text.find("dims=16x256x128x128") == std::string::npos) return;
    std::string text = large->text;
    for (const auto& [from, to] : {std::pair<std::string, std::string>{"16x256x128x128", "3x8x4x5"},
                                   {"4194304x1x32768x256", strides},
                                   {"16x256x1x1", "3x8x1x1"},
                                   {"1x256x1x1", "1x8x1x1"},
                                   {"256x1x256x256", "8x1x8x8"}}) {
      for (auto at = text.find(from); at != std::string::npos; at = text.find(from))
        text.replace(at, from.size(), to);
    }
    INFO(text);
    GraphRun run(harness::parse_problem(text));
    const std::optional<graph::BatchNorm> norm = graph::match_batch_norm(run.lowered);
    if (!norm) return;
    ++matched;
    for (std::int64_t sample = 0; sample < norm->samples; ++sample) {
      const auto [part, operands] = norm->bind(run.lowered, run.addresses, sample);
      batch_norm::run_on_cpu(part, operands);
    }
    CHECK(run.faults() == 0);
  });
  CHECK(matched == 2);
}

TEST_CASE("the layer norm kernels pass the referee on the random graphs that they match", "[large]") {
  int matched = 0;
  harness::random_problems(2000, 6, 100, {"graph"}, [&](const harness::ProblemPointer& problem) {
    if (!graph::match_layer_norm(lowered_of(*problem), kHopperFacts)) return;
    INFO(problem->text);
    GraphRun run(problem);
    run_emulated(run.lowered, layer_norm_of(run), run.addresses, ++matched % 2 == 0);
    CHECK(run.faults() == 0);
  });
  CHECK(matched > 3);
}

}  // namespace
}  // namespace dnnshim::test
