#include <algorithm>
#include <numeric>

#include "attention_results.h"
#include "emulated_engine.h"
#include "graph/interpreter.h"
#include "graph_texts.h"
#include "ops/attention/hopper/plan.h"
#include "problems/draw.h"
#include "support/catch.h"

namespace dnnshim::test {
namespace {

namespace hopper = attention::hopper;

constexpr std::int64_t kWgmmaEngine = 1003;
constexpr std::int64_t kUnorderedEngine = 1005;

// So few that each block takes several tiles.
DeviceFacts with_multiprocessors(int count) {
  DeviceFacts facts = kHopperFacts;
  facts.multiprocessors = count;
  return facts;
}

// Gives the WGMMA kernels that ran.
std::vector<hopper::Config> run_wgmma(GraphRun& run, bool is_reversed, int multiprocessors = 1,
                                      std::int64_t engine = kWgmmaEngine) {
  const DeviceFacts facts = with_multiprocessors(multiprocessors);
  const graph::ExecutablePointer executable = graph::prepare(run.lowered, facts, engine);
  if (executable == nullptr) return {};
  const auto& work = std::get<graph::Executable::Attention>(executable->work);
  std::vector<hopper::Config> configs;
  const attention::Problem problem = work.fused.bind(run.lowered, run.addresses);
  for (const attention::Step& step : hopper::steps_to_run(problem, work.plan, facts)) {
    const attention::Arguments arguments(problem, step, nullptr);
    if (const auto launch = hopper::plan_launch(arguments, facts)) configs.push_back(launch->config);
  }
  run_emulated(run.lowered, work, run.addresses, is_reversed, facts);
  return configs;
}

void check_results(GraphRun& run) {
  CHECK(run.faults() == 0);
  if (run.lowered.has_private_state) CHECK(distance_from_interpreter(run) < kMostRoundings);
}

TEST_CASE("the WGMMA attention kernels keep within their tensors") {
  GraphRun run("attention_forward dims=1x1x35x8 keys=16 bias=1x1x35 key_lengths=7");
  CHECK(run_wgmma(run, false).size() == 1);
  check_results(run);
}

TEST_CASE("each WGMMA attention kernel passes the referee in both orders of its warps", "[large]") {
  std::vector<hopper::Config> unused(hopper::kConfigs.begin(), hopper::kConfigs.end());
  for (const char* text : {
           "attention_forward dims=1x2x180x40 keys=270 causal=bottom_right",
           "attention_forward dims=2x1x100x64 keys=650 key_lengths=650x130 query_lengths=9x100 type=f16",
           "attention_forward dims=1x1x380x40 keys=270 causal=bottom_right",
           "attention_forward dims=1x1x500x8 keys=260 causal=bottom_right",
           "attention_forward dims=1x1x260x8 keys=264 bias=1x1x260 dropout=0.25",
           "attention_forward dims=1x4x130x72 key_heads=1 causal=yes sinks=yes",
           "attention_forward dims=1x1x140x136 keys=250 causal=bottom_right window=100",
           "attention_forward dims=2x1x40x8 keys=264 bias=2x1x40 dropout=0.25 key_lengths=264x140",
           "attention_forward dims=1x2x40x8 value_width=128 keys=296 bias=1x1x1 dropout=0.25",
           "attention_forward dims=1x1x130x256 keys=104 bias=1x1x130 alibi=yes causal=yes",
           "attention_backward dims=1x2x140x8 key_heads=1 causal=yes",
           "attention_backward dims=2x1x140x72 keys=130 key_lengths=130x70 query_lengths=140x100 type=f16",
           "attention_backward dims=1x1x140x136 keys=100 causal=bottom_right",
           "attention_backward dims=2x1x70x8 keys=136 bias=1x1x70 dbias=yes dropout=0.25 query_lengths=70x9",
           "attention_backward dims=1x2x130x8 value_width=72 keys=72 key_heads=1 bias=1x1x1 dropout=0.25",
           "attention_backward dims=1x1x70x256 keys=72 bias=1x1x70 alibi=yes causal=yes dropout=0.25",
       }) {
    for (const bool is_reversed : {false, true}) {
      INFO(text << (is_reversed ? ", reversed" : ""));
      GraphRun run(text);
      const std::vector<hopper::Config> configs = run_wgmma(run, is_reversed);
      CHECK_FALSE(configs.empty());
      check_results(run);
      for (const hopper::Config& config : configs) std::erase(unused, config);
      GraphRun unordered(text);
      for (const hopper::Config& config : run_wgmma(unordered, is_reversed, 2, kUnorderedEngine)) {
        check_results(unordered);
        std::erase(unused, config);
      }
    }
  }
  CHECK(unused.empty());
}

void check_random_wgmma_attention(std::int64_t count, std::uint64_t seed, std::int64_t largest) {
  int taken = 0;
  harness::random_problems(count, seed, largest, {"attention"}, [&](const harness::ProblemPointer& problem) {
    INFO(problem->text);
    GraphRun run(problem);
    if (run_wgmma(run, taken % 2 == 0, 1 + taken % 3).empty()) return;
    ++taken;
    check_results(run);
    GraphRun unordered(problem);
    if (!run_wgmma(unordered, taken % 2 == 0, 1 + taken % 3, kUnorderedEngine).empty())
      check_results(unordered);
  });
  CHECK(taken > count / 10);
}

TEST_CASE("the WGMMA attention kernels pass the referee on random problems", "[large]") {
  check_random_wgmma_attention(40, 3, 2000);
}

TEST_CASE("the WGMMA attention kernels pass the referee on many random problems", "[.many]") {
  check_random_wgmma_attention(600, 4, 20'000);
}

TEST_CASE("on WGMMA, very negative scores and rows without a key give finite results", "[large]") {
  for (const char* text : {"attention_forward dims=1x1x70x8 data=negative",
                           "attention_backward dims=1x1x70x8 data=negative causal=yes",
                           "attention_forward dims=1x1x40x64 bias=1x1x40 data=masked",
                           "attention_forward dims=1x1x300x8 keys=5 causal=bottom_right",
                           "attention_backward dims=1x1x300x8 keys=5 causal=bottom_right"}) {
    INFO(text);
    GraphRun run(text);
    CHECK_FALSE(run_wgmma(run, false).empty());
    CHECK(run.faults() == 0);
    CHECK(has_only_finite_results(run));
  }
}

TEST_CASE("the unordered dQ takes nothing from the keys that pad a tile", "[large]") {
  GraphRun run("attention_backward dims=1x1x70x8 data=negative");
  CHECK_FALSE(run_wgmma(run, false, 1, kUnorderedEngine).empty());
  check_results(run);
}

TEST_CASE("on WGMMA, NaN past a sequence's length reaches no result", "[large]") {
  for (const std::string pass : {"attention_forward", "attention_backward"}) {
    GraphRun run(pass + " dims=1x1x40x8 key_lengths=30 query_lengths=30");
    const graph::FusedAttention fused = *graph::match_attention(run.lowered);
    for (const attention::Port port : {attention::kQ, attention::kK, attention::kV, attention::kDo}) {
      if (fused.problem.has(port))
        graph::store_as(CUDNN_DATA_BFLOAT16, run.addresses[fused.bindings[port].data], 35 * 8, NAN);
    }
    CHECK_FALSE(run_wgmma(run, false).empty());
    CHECK(has_only_finite_results(run));
  }
}

TEST_CASE("a tensor that TMA cannot load goes to the mma.sync kernels", "[large]") {
  GraphRun run("attention_backward dims=1x1x40x8 offset=1");
  CHECK(run_wgmma(run, false).empty());
  check_results(run);
}

TEST_CASE("persistent blocks take each tile once, and nearly equal shares under a causal mask") {
  for (const char* text :
       {"attention_forward dims=4x32x4096x128 key_heads=8",
        "attention_forward dims=1x32x16384x128 key_heads=8", "attention_forward dims=16x16x1024x128",
        "attention_forward dims=32x12x1024x64", "attention_forward dims=4x8x4096x256",
        "attention_backward dims=4x32x4096x128 key_heads=8",
        "attention_backward dims=1x32x16384x128 key_heads=8", "attention_backward dims=3x20x3000x64"}) {
    attention::Problem problem = graph::match_attention(lowered_of(concat(text, " causal=yes")))->problem;
    problem.masks[0].right = 0;  // as a call would set it
    const attention::Plan plan = *attention::make_plan(problem, kHopperFacts);
    const hopper::Launch launch =
        hopper::plan_launch({problem, plan.steps.back(), nullptr}, kHopperFacts).value();
    std::vector<int> visits(std::int64_t{problem.batch} * problem.heads / launch.group * launch.row_tiles);
    std::vector<double> lengths(launch.blocks);
    for (int block = 0; block < launch.blocks; ++block) {
      for (int round = 0;; ++round) {
        const int share = hopper::TileOrder::share_of(round, block, launch.blocks);
        if (share >= launch.order.shares()) break;
        for (int half = 0; half < (launch.order.is_pair(share) ? 2 : 1); ++half) {
          const auto [matrix, rank] = launch.order.at(share, half == 1);
          ++visits.at(matrix * launch.row_tiles + rank);
          lengths[block] += launch.row_tiles - rank;
        }
      }
    }
    INFO(text);
    CHECK(std::ranges::count(visits, 1) == std::ssize(visits));
    CHECK(std::ranges::max(lengths) < 1.04 * std::reduce(lengths.begin(), lengths.end()) / launch.blocks);
  }
}

}  // namespace
}  // namespace dnnshim::test
