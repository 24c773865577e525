#include <algorithm>
#include <regex>
#include <set>

#include "attention_results.h"
#include "emulated_engine.h"
#include "graph/interpreter.h"
#include "graph_run.h"
#include "graph_texts.h"
#include "operations/attention/family.h"
#include "problems/draw.h"
#include "problems/parse.h"
#include "support/catch.h"
#include "support/scoped_variable.h"

namespace dnnshim::test {
namespace {

using Attention = graph::Executable::Attention;

Attention fused_work_of(const graph::Lowered& lowered, const DeviceFacts& facts = kHopperFacts) {
  Status why_not;
  if (!graph::match_attention(lowered, &why_not)) FAIL(why_not.message());
  return std::get<Attention>(graph::suggest(lowered, facts).at(0)->work);
}

void run_fused(GraphRun& run, bool is_reversed = false) {
  run_emulated(run.lowered, fused_work_of(run.lowered), run.addresses, is_reversed);
}

void check_problem(const harness::ProblemPointer& problem, bool is_reversed) {
  INFO(problem->text);
  GraphRun run(problem);
  run_fused(run, is_reversed);
  CHECK(run.faults() == 0);
  if (run.lowered.has_private_state) CHECK(distance_from_interpreter(run) < kMostRoundings);
}

void check_problems(std::initializer_list<const char*> texts) {
  bool is_reversed = false;
  for (const char* text : texts) check_problem(GraphRun(text).problem, is_reversed = !is_reversed);
}

void check_random_attention(std::int64_t count, std::uint64_t seed, std::int64_t largest) {
  bool is_reversed = false;
  harness::random_problems(count, seed, largest, {"attention"}, [&](const harness::ProblemPointer& problem) {
    check_problem(problem, is_reversed = !is_reversed);
  });
}

TEST_CASE("the attention kernels keep within their tensors") {
  check_problems({"attention_forward dims=1x2x35x8 keys=9 causal=yes bias=1x2x35 key_lengths=7",
                  "attention_forward dims=2x2x1x8 keys=130 key_heads=1 page_rows=16 key_lengths=130x3",
                  "attention_backward dims=2x1x5x8 keys=9 layout=ragged query_lengths=2x5 key_lengths=9x1",
                  "attention_backward dims=1x1x5x8 keys=8 bias=1x1x5 dbias=yes offset=1"});
}

TEST_CASE("each attention kernel passes the referee over several tiles", "[large]") {
  check_problems({
      "attention_forward dims=1x1x150x40 causal=yes",
      "attention_forward dims=1x2x40x72 keys=150 key_heads=1 bias=1x2x40 causal=bottom_right window=70",
      "attention_forward dims=1x1x70x136 value_width=8 dropout=0.25 sinks=yes",
      "attention_forward dims=2x4x2x16 keys=300 key_heads=2 causal=bottom_right sinks=yes key_lengths=300x20",
      "attention_forward dims=1x2x1x128 keys=260 page_rows=4 alibi=yes causal=bottom_right",
      "attention_forward type=f16 dims=1x1x20x8 keys=70 value_width=256 dropout=0.5 bias=1x1x1",
      "attention_backward dims=1x2x140x8 key_heads=1 causal=yes dropout=0.25",
      "attention_backward type=f16 dims=2x1x70x8 value_width=72 bias=1x1x70 dbias=yes query_lengths=70x9",
      "attention_backward dims=1x2x33x136 keys=70 value_width=8 value_heads=1 causal=yes alibi=yes",
      "attention_backward dims=1x2x40x8 keys=140 key_heads=1 value_heads=2 bias=1x1x1 window=20",
  });
}

TEST_CASE("the attention kernels pass the referee on random problems", "[large]") {
  check_random_attention(150, 1, 2000);
}

TEST_CASE("the attention kernels pass the referee on many random problems", "[.many]") {
  check_random_attention(2000, 2, 20'000);
}

TEST_CASE("a small output beside large ones is judged too", "[large]") {
  check_problems({"attention_backward dims=1x2x2x56 keys=12000"});
}

TEST_CASE("very negative scores, and rows without a key, give finite results", "[large]") {
  for (const char* text : {"attention_backward dims=1x1x64x64 data=negative",
                           "attention_backward dims=1x1x70x8 data=negative causal=yes",
                           "attention_forward dims=1x2x16x64 bias=1x1x16 data=masked",
                           "attention_backward dims=1x2x16x64 bias=1x1x16 data=masked dbias=yes",
                           "attention_backward dims=1x1x20x8 keys=5 causal=bottom_right"}) {
    INFO(text);
    GraphRun run(text);
    run_fused(run);
    CHECK(run.faults() == 0);
    CHECK(has_only_finite_results(run));
  }
}

TEST_CASE("NaN in one query stays in its row") {
  GraphRun run("attention_forward dims=1x2x3x8 key_heads=1 statistics=no");
  const Attention work = fused_work_of(run.lowered);
  graph::store_as(CUDNN_DATA_BFLOAT16, run.addresses[work.fused.bindings[attention::kQ].data], 4 * 8 + 2,
                  NAN);
  run_fused(run);
  const std::vector<double> o = elements_of(run, run.lowered.outputs.at(0));
  for (std::size_t i = 0; i < o.size(); ++i) CHECK(std::isnan(o[i]) == (i / 8 == 4));
}

TEST_CASE("a mask's fill counts unless it is far below any score", "[large]") {
  for (const char* text : {"attention_forward dims=1x1x40x8 keys=140 causal=yes window=9 key_lengths=100",
                           "attention_backward dims=1x1x40x8 keys=70 causal=yes window=9"}) {
    for (const int changed : {0, 1}) {
      GraphRun fused(text);
      GraphRun interpreted(text);
      const Attention work = fused_work_of(fused.lowered);
      const graph::ValueId fill = work.fused.masks[work.fused.problem.mask_count - 1 - changed].fill;
      for (GraphRun* run : {&fused, &interpreted})
        *static_cast<float*>(run->addresses[run->lowered.values[fill].as<graph::Input>()->binding]) = -2;
      run_fused(fused);
      CHECK(fused.faults() > 0);
      graph::interpret(interpreted.lowered, interpreted.addresses);
      for (const graph::Output& output : fused.lowered.outputs) {
        if (fused.lowered.bindings[output.binding].type == CUDNN_DATA_FLOAT) continue;
        CHECK_THAT(elements_of(fused, output),
                   Catch::Matchers::Approx(elements_of(interpreted, output)).margin(0.02));
      }
    }
  }
}

// The attention problem as a graph problem, with changes to its text.
std::string as_graph(const std::string& text,
                     std::initializer_list<std::pair<std::string, std::string>> changes) {
  harness::Fields fields = harness::default_fields(harness::operation_named("graph"));
  harness::attention_family::write_graph(
      harness::attention_family::Settings(harness::parse_problem(text)->fields), fields);
  std::string graph = harness::make_problem(fields)->text;
  for (const auto& [pattern, replacement] : changes) {
    const std::string changed = std::regex_replace(graph, std::regex(pattern), replacement);
    REQUIRE(changed != graph);
    graph = changed;
  }
  return graph;
}

TEST_CASE("attention is fused in the other ways that clients write it", "[large]") {
  for (const std::string pass : {"attention_forward", "attention_backward"}) {
    const std::string problem = pass + " dims=2x1x9x8 window=3 causal=yes bias=1x1x9";
    // An int32 seed; the scalar or the bias first; a fill of -2^30, on rows that have no key.
    check_problems(
        {as_graph(problem + " dropout=0.25 seed=7", {{"type:int64", "type:int32"}}).c_str(),
         as_graph(problem,
                  {{R"((mode=pointwise:(mul|add),math_prec=type:f32[^@]*@\d+),xdesc=(@\d+),bdesc=(@\d+))",
                    "$1,xdesc=$4,bdesc=$3"}})
             .c_str(),
         as_graph(problem + " key_lengths=2x9", {{":-inf", ":-1073741824"}}).c_str()});
  }
}

TEST_CASE("a ragged tensor with PyTorch's batch stride needs no more memory than its rows") {
  const std::string text = as_graph("attention_forward dims=2x1x3x8 layout=ragged key_lengths=2x3",
                                    {{"strides=24x", "strides=2147483647x"}});
  REQUIRE(harness::parse_problem(text)->total_bytes() < 1 << 20);
  check_problems({text.c_str()});
}

TEST_CASE("with dynamic shapes, a ragged sequence may have more queries than the graph states", "[large]") {
  const auto text_with = [](int queries) {
    return concat("attention_forward dims=2x2x", queries,
                  "x8 key_heads=1 keys=200 layout=ragged statistics=no query_lengths=", queries, "x2");
  };
  const auto faults_with = [&](int stated, const char* flags) {
    GraphRun run(text_with(140));
    const Attention smaller = fused_work_of(lowered_of(
        as_graph(text_with(stated),
                 {{"handle=handle", concat("handle=handle,is_dynamic_shape_enabled=bool:", flags)}})));
    Attention work = fused_work_of(run.lowered);
    work.fused.problem.queries = stated;
    work.fused.problem.may_outgrow_queries = smaller.fused.problem.may_outgrow_queries;
    work.plan = smaller.plan;
    run_emulated(run.lowered, work, run.addresses, false);
    return run.faults();
  };
  CHECK(faults_with(3, "1") == 0);
  CHECK(faults_with(40, "1") == 0);
  CHECK(faults_with(40, "0") > 0);
}

TEST_CASE("products that end in fewer dimensions are not taken for attention") {
  GraphText text;
  int x = text.tensor("f32", {1, 4, 4});
  for (int i = 0; i < 3; ++i) x = text.matmul(x, text.tensor("f32", {1, 4, 4}), text.inner({1, 4, 4}));
  const int flat = text.inner({16});
  text.operation(concat("reshape(xdesc=@", x, ",ydesc=@", flat, ")"), flat);
  text.reduction(CUDNN_REDUCE_TENSOR_ADD, flat, text.tensor("f32", {1}));
  CHECK_FALSE(graph::match_attention(lowered_of(text.text())));
}

TEST_CASE("faults planted in fused attention are found", "[large]") {
  for (const std::string operation : {"attention_forward", "attention_backward"}) {
    const auto run_with = [&](const char* more, auto change) {
      GraphRun run(operation + " dims=1x1x40x16 causal=yes" + more);
      Attention work = fused_work_of(run.lowered);
      change(work.fused);
      run_emulated(run.lowered, work, run.addresses, false);
      return run;
    };
    CHECK(run_with("", [](auto&) {}).faults() == 0);
    CHECK(run_with("", [](auto& fused) { fused.problem.mask_count = 0; }).faults() > 0);
    CHECK(run_with("", [](auto& fused) { fused.masks[0].is_strict = true; }).faults() > 0);
    CHECK(run_with("", [](auto& fused) { --fused.problem.keys; }).faults() > 0);
    GraphRun other_mask =
        run_with(" dropout=0.25", [](auto& fused) { fused.problem.tensors[attention::kOffset] = {}; });
    CHECK(distance_from_interpreter(other_mask) > kMostRoundings);
  }
}

TEST_CASE("the unordered backward pass is listed where it gains, unless the client wants repeatable bits") {
  const auto engines_of = [](const std::string& text) {
    std::vector<std::int64_t> indices;
    for (const graph::ExecutablePointer& executable : graph::suggest(lowered_of(text), kHopperFacts)) {
      CHECK(executable->engine.has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC) ==
            (executable->engine.index == 1005));
      CHECK(executable->workspace_bytes <= 4096 * (64 * 4 + 8) + 16);
      indices.push_back(executable->engine.index);
    }
    return indices;
  };
  const std::string problem = "attention_backward dims=1x1x4096x64";
  CHECK(engines_of(problem) == std::vector<std::int64_t>{1005, 1003});
  CHECK(engines_of("attention_backward dims=1x1x1024x64") == std::vector<std::int64_t>{1003});
  // The frontend then has no real f32 tensor for the sums of dQ.
  CHECK(engines_of(as_graph(problem, {{R"((type:f32,dimensions=1x1x4096x64,[^)]*)\))",
                                       "$1,is_virtual=bool:1)"}})) == std::vector<std::int64_t>{1003});
  CHECK(graph::prepare(lowered_of(problem), kHopperFacts, 0)->workspace_bytes <= 4096 * 8 + 16);
  const ScopedVariable limit("CUDNN_FRONTEND_ATTN_DP_WORKSPACE_LIMIT", "0");
  CHECK(engines_of(problem) == std::vector<std::int64_t>{1003});
}

TEST_CASE(
    "beside cuDNN, attention comes first in the measured classes, in decoding, and where cuDNN is wrong") {
  const auto leads = [](const char* text) {
    return graph::suggest(lowered_of(text), kHopperFacts).at(0)->beats_cudnn(kHopperFacts);
  };
  CHECK(leads("attention_backward dims=256x12x197x64"));
  CHECK(leads("attention_forward dims=1x8x1x128 keys=77 statistics=no"));
  CHECK(leads("attention_backward dims=1x1x64x64"));
  CHECK_FALSE(leads("attention_backward dims=1x12x197x64"));
  CHECK_FALSE(leads("attention_backward dims=2x24x4608x128"));
  CHECK_FALSE(leads("attention_backward dims=1x1x64x64 dropout=0.1"));
}

TEST_CASE("fused attention's workspace grows with the length, not with its square") {
  const auto workspace_of = [](const char* text) {
    return graph::suggest(lowered_of(text), kHopperFacts).back()->workspace_bytes;
  };
  CHECK(workspace_of("attention_forward dims=4x32x65536x128 causal=yes dropout=0.1") == 0);
  CHECK(workspace_of("attention_backward dims=4x32x65536x128 key_heads=8 dropout=0.1") <=
        4 * 32 * 65536 * 8 + 16);
  CHECK(workspace_of("attention_forward dims=1x32x1x128 keys=1000000 key_heads=8") < 2 << 20);
}

TEST_CASE(
    "every attention kernel fits the cards with the least shared memory, and Turing gets the plain engine") {
  DeviceFacts ada = kHopperFacts;
  ada.shared_bytes_per_block = 99 * 1024;
  ada.tensor_cores = TensorCores::ampere;
  std::set<attention::Kernel> kernels;
  for (const char* width : {"64", "128", "256"}) {
    for (const std::string& text :
         {concat("attention_forward dims=8x8x999x", width, " bias=1x1x999"),
          concat("attention_forward dims=1x8x1x", width, " keys=999 bias=1x8x1"),
          concat("attention_backward dims=1x8x999x", width, " bias=1x1x999 dbias=yes")}) {
      for (const attention::Step& step : fused_work_of(lowered_of(text), ada).plan.steps)
        kernels.insert(step.kernel);
    }
  }
  CHECK(kernels.size() == static_cast<std::size_t>(attention::Kernel::bias_gradient) + 1);
  ada.tensor_cores = TensorCores::none;
  CHECK_FALSE(graph::suggest(lowered_of("attention_forward dims=1x1x9x8"), ada).at(0)->is_tuned());
}

// Those that the matcher takes, among graphs that were drawn without regard to it.
TEST_CASE("the attention kernels pass the referee on the random graphs that they match", "[large]") {
  int matched = 0;
  harness::random_problems(1500, 5, 2000, {"graph"}, [&](const harness::ProblemPointer& problem) {
    if (!graph::match_attention(lowered_of(*problem))) return;
    check_problem(problem, ++matched % 2 == 0);
  });
  CHECK(matched > 20);
}

}  // namespace
}  // namespace dnnshim::test
