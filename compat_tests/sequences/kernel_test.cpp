// The kernels of CTC and RNNs on the emulator, judged by the harness's referees.
#include <algorithm>
#include <array>
#include <span>

#include "ops/rnn/plan.h"
#include "ops/rnn/route.h"
#include "problems/draw.h"
#include "problems/parse.h"
#include "problems/suite.h"
#include "support/catch.h"
#include "trial.h"

namespace dnnshim::test {
namespace {

using namespace harness;

// No clusters and no WGMMA, and only Turing's shared memory.
constexpr DeviceFacts kCrampedFacts{.shared_bytes_per_block = 64 << 10, .tensor_cores = TensorCores::ampere};

void check_on(const DeviceFacts& facts, const ProblemPointer& problem) {
  static Random random(1);
  CAPTURE(problem->text, facts.multiprocessors);
  SequenceTrial trial(problem);
  trial.facts = facts;
  trial.run(random.percent(50) ? Runner::kernels_reversed : Runner::kernels);
  CHECK(trial.faults() == 0);
}

void check_kernels(const ProblemPointer& problem) {
  if (problem->is_misuse()) return;
  check_on(kHopperFacts, problem);
  if (problem->plan().starts_with("mma")) check_on(kCrampedFacts, problem);
}

void check_each_pass(const std::string& keys) {
  for (const char* pass : {"rnn_forward ", "rnn_backward_data ", "rnn_backward_weights "})
    check_kernels(parse_problem(pass + keys));
}

TEST_CASE("The kernels pass the suites", "[large]") {
  for (const char* suite : {"ctc", "rnn"}) load_suite(suite, check_kernels);
}

TEST_CASE("The kernels pass random problems") { random_problems(40, 1, 100, {"ctc", "rnn"}, check_kernels); }

// Also large, since the filter that leaves those out brings hidden cases in.
TEST_CASE("The kernels pass many larger random problems", "[.many][large]") {
  random_problems(1000, 2, 20'000, {"ctc", "rnn"}, check_kernels);
}

TEST_CASE("CTC takes more states than a block has threads, or shared memory holds", "[large]") {
  check_kernels(parse_problem("ctc_loss api=host dims=620x1x9 labels=520 targets=1x2x3x3x4x5x6x7x8"));
  const ProblemPointer longest =
      parse_problem("ctc_loss api=device longest=1500 dims=1500x2x4 labels=5x2 frames=14x6");
  CHECK(longest->plan() == "global_states");
  check_kernels(longest);
}

TEST_CASE("CTC takes more classes than a block keeps in registers", "[large]") {
  for (const char* classes : {"2100", "11000"})
    check_kernels(parse_problem(concat("ctc_loss api=host labels=1 dims=2x1x", classes)));
}

TEST_CASE("RNNs take several tiles, stages and parts of a sum", "[large]") {
  check_each_pass("type=f16 hidden=36 dims=2x35x140 lengths=2x1x2");
  check_each_pass("cell=tanh math=fma hidden=200 dims=2x1x3");
  check_each_pass("cell=gru hidden=2 dims=2x150x2 order=packed lengths=2x1");
}

rnn::Plan plan_of(const ProblemPointer& problem, const DeviceFacts& facts = kHopperFacts) {
  return rnn::make_plan(static_cast<const rnn_family::RnnProblem&>(*problem).call, facts);
}

// Runs both passes on a GPU of one cluster, and checks that their plans have this size and this `member`.
void check_on_cluster(const std::string& keys, int blocks, int rnn::Persistence::*member, int wanted) {
  for (const char* pass : {"rnn_forward ", "rnn_backward_data "}) {
    const ProblemPointer problem = parse_problem(pass + keys);
    CAPTURE(problem->text);
    DeviceFacts facts = kHopperFacts;
    facts.max_cluster_blocks = facts.multiprocessors = blocks;
    const rnn::Persistence persistence = plan_of(problem, facts).persistence;
    CHECK(persistence.cluster_blocks == blocks);
    CHECK(persistence.*member == wanted);
    check_on(facts, problem);
  }
}

TEST_CASE("A persistent kernel spans clusters of each size, with one cell for a thread or two", "[large]") {
  constexpr auto kCells = &rnn::Persistence::cells;
  check_on_cluster("type=f16 hidden=20 dims=4x7x2 lengths=4x2x3", 1, kCells, 2);
  check_on_cluster("cell=gru type=f16 hidden=70 directions=2 dims=4x2x2 lengths=4x2", 2, kCells, 1);
  check_on_cluster("type=bf16 hidden=130 dims=3x6x2", 4, kCells, 2);
  check_on_cluster("cell=gru type=f16 hidden=260 dims=3x1x2", 8, kCells, 1);
  check_on_cluster("hidden=260 dims=8x13x2", 8, kCells, 2);
}

TEST_CASE("The persistent kernels on FMAs take one to four sequences in a cluster", "[large]") {
  constexpr auto kSequences = &rnn::Persistence::fma_sequences;
  check_on_cluster("math=fma hidden=20 dims=4x7x2 lengths=4x2x3", 1, kSequences, 4);
  check_on_cluster("math=fma cell=gru hidden=70 directions=2 dims=4x2x2 lengths=4x2", 2, kSequences, 2);
  check_on_cluster("math=fma hidden=130 dims=3x3x2", 4, kSequences, 3);
  check_on_cluster("math=fma cell=gru hidden=260 dims=8x1x2", 8, kSequences, 1);
}

TEST_CASE("TF32 stays out of the products that cuDNN keeps in f32") {
  const ProblemPointer few = parse_problem("rnn_forward hidden=64 dims=3x8x2");
  CHECK(plan_of(few).name() == "fma_persistent");
  CHECK(!plan_of(few).uses_mma);
  const ProblemPointer small = parse_problem("rnn_backward_data algo=small_h hidden=9 dims=3x9x2");
  CHECK(plan_of(small).name() == "fma_persistent");
  CHECK(plan_of(small).uses_mma);
  check_kernels(small);
  CHECK(plan_of(parse_problem("rnn_forward hidden=64 dims=3x9x2")).name() == "mma_persistent");
}

TEST_CASE("A cluster may share the depth of a step, and a large batch makes it a GEMM in parts", "[large]") {
  const ProblemPointer small =
      parse_problem("rnn_backward_data hidden=130 projection=20 dims=2x3x2 lengths=2x1");
  CHECK(plan_of(small).recurrence.cluster_blocks == 4);
  check_on(kHopperFacts, small);
  const std::string large = " hidden=136 projection=20 directions=2 dims=2x35x2 lengths=2x1";
  CHECK(plan_of(parse_problem("rnn_forward" + large)).projection.gemm_parts == 2);
  CHECK(plan_of(parse_problem("rnn_backward_data" + large)).recurrence.gemm_parts == 5);
  check_on(kHopperFacts, parse_problem("rnn_backward_data" + large));
  check_on(kHopperFacts, parse_problem("rnn_backward_data cell=tanh type=f16 hidden=9 dims=3x33x2"));
}

TEST_CASE("Without WGMMA a step is a GEMM only if its weights are large") {
  CHECK(plan_of(parse_problem("rnn_forward hidden=1152 dims=2x64x8"), kCrampedFacts).recurrence.gemm_parts >
        0);
  CHECK(plan_of(parse_problem("rnn_forward hidden=512 dims=2x64x8"), kCrampedFacts).recurrence.gemm_parts ==
        0);
}

TEST_CASE("An RNN's spaces do not shrink as the batch grows") {
  for (const char* pass : {"rnn_forward mode=training", "rnn_backward_data", "rnn_backward_weights"}) {
    rnn::Spaces before;
    for (int batch = 1; batch < 600; batch += 1 + batch / 16) {
      const ProblemPointer problem =
          parse_problem(concat(pass, " type=f16 hidden=1152 dims=2x", batch, "x8"));
      const rnn::Spaces spaces = rnn::gpu_spaces(static_cast<const rnn_family::RnnProblem&>(*problem).call);
      CAPTURE(problem->text);
      CHECK(spaces.workspace >= before.workspace);
      CHECK(spaces.reserve >= before.reserve);
      before = spaces;
    }
  }
}

TEST_CASE("Who owns an RNN depends on neither its algorithm nor its math type") {
  for (const cudnnDataType_t type : {CUDNN_DATA_FLOAT, CUDNN_DATA_BFLOAT16, CUDNN_DATA_DOUBLE}) {
    for (const int hidden : {128, 192, 193, 512, 513}) {
      const bool is_ours =
          hidden <= 512 && (type == CUDNN_DATA_BFLOAT16 || (type == CUDNN_DATA_FLOAT && hidden > 192));
      RnnDescriptor given{.cell = CUDNN_GRU, .type = type, .hidden = hidden, .projection = hidden};
      CHECK(rnn::beats_cudnn(given, kHopperFacts) == is_ours);
      CHECK(!rnn::beats_cudnn(given, kCrampedFacts));
      given.algorithm = CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H;
      given.math = CUDNN_FMA_MATH;
      CHECK(rnn::beats_cudnn(given, kHopperFacts) == is_ours);
    }
  }
}

TEST_CASE("A sequence of no steps keeps its state, and has no loss") {
  check_each_pass("math=fma hidden=3 directions=2 dims=2x2x2 lengths=0x2");
  check_kernels(parse_problem("ctc_loss api=device dims=3x3x3 labels=0x1x1 frames=0x0x3"));
}

TEST_CASE("With no dropout states the kernels draw the first masks of the seed") {
  SequenceTrial trial("rnn_backward_data math=fma hidden=5 layers=2 dims=2x2x3 dropout=0.5");
  trial.has_dropout_states = false;
  trial.run(Runner::kernels);
  CHECK(trial.faults() == 0);
}

TEST_CASE("A skipped input and its gradient are not rounded, and an infinity stays in its unit") {
  constexpr float kBeyondTf32 = 1 + 0x1p-20F;
  const std::string keys = " cell=relu input=skip bias=none hidden=3 dims=1x1x3 initial=none";
  const std::array<float, 3> values{INFINITY, kBeyondTf32, 2};
  for (const Runner runner : {Runner::cpu, Runner::kernels}) {
    SequenceTrial forward("rnn_forward" + keys);
    std::ranges::copy(values, forward.address<float>("x"));
    forward.run(runner);
    CHECK(std::ranges::equal(values, std::span(forward.address<float>("y"), 3)));

    SequenceTrial backward("rnn_backward_data dfinal=none" + keys);
    std::fill_n(backward.address<float>("x"), 3, 1.0F);
    std::ranges::copy(values, backward.address<float>("dy"));
    backward.run(runner);
    CHECK(std::ranges::equal(values, std::span(backward.address<float>("dx"), 3)));
  }
  check_each_pass("type=f16 input=skip hidden=9 projection=2 directions=2 dims=2x2x9 lengths=2x1");
}

TEST_CASE("The reserve space has the bytes a unit that the manual gives, and each layer's own input") {
  struct Size {
    const char* keys;
    int element_bytes;
    int unit_bytes;
  };
  constexpr std::int64_t kRows = 1000;
  constexpr int kHidden = 64;
  for (const Size size : {Size{"cell=lstm type=f16", 2, 30},
                          {"cell=lstm", 4, 40},
                          {"cell=lstm type=f64", 8, 80},
                          {"cell=gru type=f16", 2, 30},
                          {"cell=gru", 4, 40},
                          {"cell=gru type=f64", 8, 80},
                          {"cell=relu type=f16", 2, 8},
                          {"cell=relu", 4, 12},
                          {"cell=relu type=f64", 8, 24}}) {
    for (const int input : {8, 1024}) {
      const ProblemPointer problem =
          parse_problem(concat("rnn_forward mode=training layers=3 hidden=", kHidden, " dims=", kRows, "x1x",
                               input, " ", size.keys));
      CAPTURE(problem->text);
      const auto reserve = static_cast<std::int64_t>(
          rnn::gpu_spaces(static_cast<const rnn_family::RnnProblem&>(*problem).call).reserve);
      const std::int64_t stated =
          kRows * (3 * kHidden * size.unit_bytes + (input + 2 * kHidden) * size.element_bytes);
      CHECK(reserve >= stated);
      CHECK(reserve < stated + stated / 500);  // the initial states, and alignment
    }
  }
  for (const char* dims : {"2x3x1", "2x3x40"})
    check_each_pass(concat("math=fma hidden=9 layers=3 dims=", dims));
}

TEST_CASE("A batch that would take many waves of a persistent kernel runs as GEMMs") {
  CHECK(plan_of(parse_problem("rnn_forward type=f16 hidden=512 dims=24x256x8")).name() == "mma_persistent");
  CHECK(plan_of(parse_problem("rnn_forward type=f16 hidden=512 dims=24x2048x8")).name() == "wgmma_steps");
  CHECK(plan_of(parse_problem("rnn_forward type=f16 hidden=64 dims=24x2048x8")).name() == "mma_persistent");
}

TEST_CASE("The weight gradient can replace what was there") {
  check_kernels(parse_problem("rnn_backward_weights mode=set math=fma hidden=3 projection=2 dims=2x2x2"));
}

TEST_CASE("Results have the same bits in any order of threads, and after a second backward call") {
  for (const char* text :
       {"ctc_loss api=host dims=40x2x4 labels=18", "rnn_backward_data type=f16 hidden=5 dims=2x2x3",
        "rnn_backward_weights cell=gru math=fma hidden=5 layers=2 dims=2x2x3 dropout=0.5"}) {
    CAPTURE(text);
    SequenceTrial first(text);
    SequenceTrial second(text);
    second.backward_calls = 2;
    first.run(Runner::kernels);
    second.run(Runner::kernels_reversed);
    CHECK((first.buffers == second.buffers));
  }
}

TEST_CASE("A wrong length or label in GPU memory gives NaN, and no stray access") {
  struct Mistake {
    const char* array;
    int place;
    bool spoils_the_last;
  };
  for (const Runner runner : {Runner::cpu, Runner::kernels}) {
    for (const Mistake mistake :
         {Mistake{"labels", 2, false}, {"input_lengths", 1, false}, {"label_lengths", 1, true}}) {
      for (const int value : {-1, INT32_MAX}) {
        CAPTURE(mistake.array, value);
        SequenceTrial trial("ctc_loss api=device dims=5x3x4 labels=2");
        trial.address<int>(mistake.array)[mistake.place] = value;
        trial.run(runner);
        for (int n = 0; n < 3; ++n) {
          const bool is_spoilt = n == 1 || (n == 2 && mistake.spoils_the_last);
          CHECK(std::isnan(trial.address<float>("costs")[n]) == is_spoilt);
          CHECK(std::isnan(trial.address<float>("dx")[std::int64_t{4} * n]) == is_spoilt);
        }
      }
    }
  }
}

TEST_CASE("An RNN clamps the lengths in GPU memory, and never reads padding") {
  for (const Runner runner : {Runner::cpu, Runner::kernels}) {
    for (const std::string pass : {"rnn_backward_data", "rnn_backward_weights"}) {
      SequenceTrial trial(pass +
                          " math=fma hidden=1 directions=2 dims=2x3x1 lengths=2x0x1 device_lengths=yes");
      trial.address<int>("device_lengths")[0] = INT32_MAX;
      trial.address<int>("device_lengths")[1] = -7;
      for (const std::int64_t row : {1, 4, 5})
        trial.address<float>("x")[row] = trial.address<float>("dy")[2 * row] = NAN;
      trial.address<float>("hx")[1] = NAN;
      trial.run(runner);
      CHECK(trial.faults() == 0);
      if (const float* dx = trial.address<float>("dx")) CHECK((dx[1] == 0 && dx[4] == 0 && dx[5] == 0));
    }
  }
}

TEST_CASE("The referees find one element that is slightly wrong") {
  struct Plant {
    const char* problem;
    const char* tensor;
    float error;
  };
  for (const Plant plant : {Plant{"ctc_loss api=host dims=30x2x5 data=unit", "dx", 1e-4F},
                            {"ctc_loss api=host dims=30x2x5", "costs", 1e-2F},
                            {"rnn_forward math=fma hidden=8 dims=200x1x4", "hy", 1e-5F},
                            {"rnn_forward hidden=8 dims=200x1x4", "hy", 1e-2F},
                            {"rnn_backward_data cell=gru math=fma hidden=8 dims=20x2x4", "dx", 1e-5F},
                            {"rnn_backward_weights math=fma hidden=8 dims=20x2x4", "dw", 1e-4F},
                            {"rnn_backward_data math=fma layers=2 dropout=0.5 dims=4x2x4", "dx", 1e-4F}}) {
    CAPTURE(plant.problem);
    SequenceTrial trial(plant.problem);
    trial.run(Runner::cpu);
    CHECK(trial.faults() == 0);
    trial.address<float>(plant.tensor)[1] += plant.error;
    CHECK(trial.faults() == 1);
  }
}

}  // namespace
}  // namespace dnnshim::test
