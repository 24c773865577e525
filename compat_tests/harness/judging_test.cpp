#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include <sys/wait.h>

#include <csignal>

#include "comparison/accepted.h"
#include "comparison/assessor.h"
#include "comparison/inspect.h"
#include "comparison/mutual.h"
#include "harness/program.h"
#include "problems/draw.h"
#include "problems/parse.h"
#include "reports/benchmark.h"
#include "reports/statistics.h"
#include "support/threads.h"
#include "worker/device.h"

namespace dnnshim::test {
namespace {

using namespace harness;

constexpr bool kShim = true;
constexpr bool kCudnn = false;

// A side that returned these values as the first elements of the output.
Outcome outcome_of(const Problem& problem, const std::vector<double>& values, bool is_shim) {
  Observation seen;
  const int output = static_cast<int>(problem.tensors.size()) - 1;
  for (const double value : values) {
    const Bits bits = encode(problem.tensors.back().type, value);
    seen.samples[{output, std::ssize(seen.samples)}] = bits;
    seen.digest = hash(seen.digest, bits);
  }
  return {seen, assess_samples(problem, seen, is_shim)};
}

bool is_right(const std::string& problem, const std::vector<double>& values) {
  return outcome_of(*parse_problem(problem), values, kShim).assessed.wrong == 0;
}

std::vector<Identity> sides_of(bool baseline_is_shim, bool candidate_is_shim) {
  std::vector<Identity> sides(2);
  sides[kBaseline].is_shim = baseline_is_shim;
  sides[kCandidate].is_shim = candidate_is_shim;
  return sides;
}

Laps laps_of(std::initializer_list<double> medians, double spread = 0) {
  Laps laps;
  for (const double median : medians) laps.rounds.push_back({median, spread, 5});
  return laps;
}

TEST_CASE("dropout may give 0 or the scaled input, and must give 0 about as often as its rate says") {
  const std::string text = "dropout_forward rate=0.5 dims=1x2000x1 data=row:3";
  CHECK(is_right(text, {0, 6}));
  CHECK(!is_right(text, {3}));
  const auto is_unlikely = [&](int zeros) {
    std::vector<double> values(2000, 6);
    std::fill_n(values.begin(), zeros, 0);
    return outcome_of(*parse_problem(text), values, kShim).assessed.has_unlikely_zeros();
  };
  CHECK(!is_unlikely(1100));
  CHECK(is_unlikely(700));
  CHECK(is_unlikely(1500));  // what two passes with different masks give
}

TEST_CASE("the compute type decides an element's class") {
  const std::string three = "softmax_forward dims=1x3x1 ";
  CHECK(is_right(three + "algo=fast data=row:89/1/0", {NAN, 0, 0}));
  CHECK_FALSE(is_right(three + "algo=fast data=row:89/1/0", {1, 0, 0}));
  CHECK(is_right(three + "algo=fast data=row:89/1/0 type=f64", {1}));
  CHECK(is_right(three + "algo=fast data=row:88.5/88.5/0", {0, 0, 0}));
  CHECK_FALSE(is_right(three + "algo=fast data=row:88.5/88.5/0", {0.5}));
  CHECK(is_right(three + "algo=log data=row:max/lowest/0 type=f16", {0, -INFINITY, -65504}));
  CHECK_FALSE(is_right(three + "algo=log data=row:-inf/1/0", {INFINITY}));
  CHECK(is_right(three + "alpha=0 data=row:nan/1/0", {NAN}));
}

TEST_CASE("tolerances let rounding through, and little else") {
  const std::string quarter = "softmax_forward dims=1x4x1 data=row:1 ";
  CHECK(is_right(quarter, {0.25 * (1 + 10 * FLT_EPSILON)}));
  CHECK_FALSE(is_right(quarter, {0.25 * (1 + 20 * FLT_EPSILON)}));
  CHECK(is_right(quarter + "type=f16", {0.25 * (1 + 0x1p-10)}));
  CHECK_FALSE(is_right(quarter + "type=f16", {0.25 * (1 + 0x2p-10)}));
  CHECK_FALSE(is_right(quarter + "type=f64", {0.25 * (1 + 20 * DBL_EPSILON)}));
  CHECK_FALSE(
      is_right("softmax_forward dims=1x3x1 data=row:0/-95/-200", {1, 0}));  // a subnormal result is kept

  // A sum that misses one term in a thousand of a long row.
  const ProblemPointer long_row = parse_problem("softmax_forward dims=1x1000000x1");
  CHECK_FALSE(is_right(long_row->text, {expected_at(*long_row->referee(), {1, 0}).value * 1.001}));

  const Outcome off = outcome_of(*parse_problem(quarter), {0.25, 0.25 * (1 + 3 * FLT_EPSILON)}, kShim);
  CHECK(off.assessed.worst_error == 3);
}

TEST_CASE(
    "a deliberate difference excuses only a cuDNN baseline, only beside dnnshim, and only its own symptom") {
  const ProblemPointer masked = parse_problem("softmax_forward dims=1x3x1 data=row:-inf");
  const auto decide_for = [&](double baseline, bool baseline_is_shim, double candidate,
                              bool candidate_is_shim) {
    const Trial trial{{outcome_of(*masked, {baseline}, baseline_is_shim),
                       outcome_of(*masked, {candidate}, candidate_is_shim)},
                      {}};
    return decide(*masked, trial, sides_of(baseline_is_shim, candidate_is_shim));
  };
  const Result known = decide_for(NAN, kCudnn, 0, kShim);
  CHECK(known.verdict == Verdict::deliberate_difference);
  CHECK(known.blame == "baseline");
  CHECK(known.cause == "masked-row");
  CHECK_FALSE(known.worse);
  const Result gained = decide_for(0, kShim, NAN, kCudnn);
  CHECK(gained.worse);
  CHECK(gained.verdict == Verdict::candidate_wrong);
  CHECK(gained.cause == "masked-row");
  CHECK(decide_for(1, kCudnn, NAN, kCudnn).worse);

  CHECK(decide_for(1, kCudnn, 0, kShim).verdict == Verdict::baseline_wrong);
  CHECK(decide_for(0, kCudnn, NAN, kShim).worse);
  CHECK(decide_for(NAN, kCudnn, NAN, kShim).worse);
  CHECK(decide_for(0, kCudnn, NAN, kCudnn).worse);
  CHECK_FALSE(decide_for(NAN, kCudnn, NAN, kCudnn).worse);
}

TEST_CASE("a long sum's tolerance stays far below a typical result") {
  const std::string text = GENERATE(
      "convolution_backward_bias type=bf16 dims=16x1x56x56",
      "convolution_backward_bias type=f16 dims=16x1x56x56", "reduce_tensor op=add type=bf16 dims=16x1x56x56",
      "reduce_tensor op=avg type=bf16 dims=16x1x56x56", "grid_generator_backward type=bf16 dims=1x1x224x224",
      "pooling_forward mode=average type=bf16 dims=1x1x224x224 window=224");
  const ProblemPointer problem = parse_problem(text);
  const auto output = std::ranges::find_if(problem->tensors, &Tensor::is_output) - problem->tensors.begin();
  const Expected expected = expected_at(*problem->referee(), {static_cast<int>(output), 0});
  // Each has 224 x 224 terms of random sign, and the scale is the sum of their magnitudes.
  const double typical = expected.scale / 224;
  CAPTURE(text);
  CHECK(expected.tolerance < typical / 4);
}

TEST_CASE("a known fault that both sides have fails the run when it spreads, or turns into NaN") {
  const ProblemPointer problem = parse_problem("divisive_norm_forward type=f16 dims=1x1x4x4");
  const auto with_wrong = [&](int count, double value) {
    return outcome_of(*problem, std::vector(count, value), kCudnn);
  };
  const auto is_worse = [&](const Outcome& candidate) {
    const Result result = decide(*problem, {{with_wrong(2, 100), candidate}, {}}, sides_of(kCudnn, kCudnn));
    CHECK_FALSE(result.cause.empty());
    return result.worse;
  };
  CHECK_FALSE(is_worse(with_wrong(3, 100)));
  CHECK(is_worse(with_wrong(5, 100)));
  CHECK(is_worse(with_wrong(1, NAN)));
}

TEST_CASE("a graph's outputs that are not floating are compared as what they are") {
  const auto agree = [](const std::string& type, Bits first, Bits last) {
    const std::string shape = ",dimensions=1x1x16,strides=16x16x1,unique_id=";
    const ProblemPointer graph = parse_problem(concat(
        "graph nodes=v1;pointwise(mode=pointwise:identity,math_prec=type:f32);tensor(data_type=type:f32",
        shape, "1);tensor(data_type=type:", type, shape,
        "2);operation_pointwise(pw_descriptor=@0,xdesc=@1,ydesc=@2);",
        "operationgraph(ops=@3,handle=handle)"));
    Trial trial{std::vector<Outcome>(2), {}};
    trial.sides[kBaseline].seen.samples[{0, 0}] = first;
    trial.sides[kCandidate].seen.samples[{0, 0}] = last;
    judge_samples_by_each_other(*graph, trial);
    return trial.sides[kCandidate].assessed.wrong == 0;
  };
  CHECK(agree("bool", 1, 1));
  CHECK_FALSE(agree("bool", 0, 1));
  CHECK_FALSE(agree("bool", 0, 0xff));
  CHECK_FALSE(agree("int32", 0, 1));
  CHECK(agree("int8", 0, 0xff));
  CHECK_FALSE(agree("int8", 0x7f, 0x80));
  CHECK(agree("uint8", 0x7f, 0x80));
  CHECK(agree("f8_e4m3", 0, 0x80));
  CHECK(agree("f8_e4m3", 0x7d, 0x7e));
  CHECK_FALSE(agree("f8_e4m3", 0x7e, 0x7f));
  CHECK_FALSE(agree("f8_e5m2", 0x7b, 0x7c));
}

TEST_CASE("in pieces, a row outside the sample is judged if the sides differ by more than rounding") {
  const ProblemPointer problem = parse_problem("batch_norm_inference type=bf16 dims=32x16x8x8");
  const int y =
      static_cast<int>(std::ranges::find(problem->tensors, "y", &Tensor::name) - problem->tensors.begin());
  constexpr int kPlane = 64;
  const std::int64_t start = problem->tensors[y].first_offset();
  const auto judged_with = [&](double first, double last) {
    std::array<std::vector<BFloat16>, 2> images;
    images.fill(std::vector(16 * kPlane, BFloat16(1.0)));
    images[0][5 * kPlane] = BFloat16(first);
    images[1][5 * kPlane] = BFloat16(last);
    const std::vector<SideWindow> copies = {{0, kShim, std::as_bytes(std::span(images[0])).data()},
                                            {1, kShim, std::as_bytes(std::span(images[1])).data()}};
    return inspect(*problem, *problem->referee(), y, {start, start + std::ssize(images[0])}, 2, copies, {})
        .sides[kCandidate]
        .assessed.judged;
  };
  const std::int64_t sampled = judged_with(1, 1);
  CHECK(judged_with(1, 1 + 0x1p-7) == sampled);
  CHECK(judged_with(1, 1.05) == sampled + kPlane);
  CHECK(judged_with(INFINITY, 1) == sampled + kPlane);
}

TEST_CASE("a window or folds whose product wraps around are no crash") {
  const std::string huge = "4194304x2097152x2097152";
  CHECK_THROWS_WITH(
      parse_problem("image_to_columns dims=1x1x1x1x1 pad=2097152x1048576x1048576 stride=9 window=" + huge),
      Has("more than 2^31 rows"));
  const ProblemPointer unfolding =
      parse_problem("transform_tensor dims=1x1x1x1x1 after=0x0x-4194303x-2097151x-2097151 unfold=" + huge);
  CHECK_FALSE(deliberate_differences_of(*unfolding).empty());
}

TEST_CASE("statuses") {
  const auto decide_for = [](const std::string& fields, int baseline, int candidate) {
    Trial trial{std::vector<Outcome>(2), {}};
    trial.sides[kBaseline].seen.status = baseline;
    trial.sides[kCandidate].seen.status = candidate;
    return decide(*parse_problem("softmax_forward " + fields), trial, sides_of(kCudnn, kShim));
  };
  CHECK(decide_for("dims=1x2x3", 3000, 3000).verdict == Verdict::unsupported_by_both);
  CHECK(decide_for("dims=1x2x3", 3000, 0).verdict == Verdict::status_differs);
  CHECK(decide_for("dims=1x2x3 layout=nhwc", 3000, 0).cause == "strided-rank");
  CHECK(decide_for("dims=1x2x3 layout=nhwc", 2000, 0).verdict == Verdict::status_differs);
  CHECK_FALSE(decide_for("dims=1x2x3", 3000, 0).worse);
  CHECK(decide_for("dims=1x2x3", 0, 3000).worse);
  CHECK(decide_for("dims=271392x8481x1", 3000, 0).verdict == Verdict::deliberate_difference);
  CHECK(decide_for("dims=1x2x3 misuse=rank2", 2000, 2000).verdict == Verdict::identical);
  CHECK(decide_for("dims=1x2x3 misuse=rank2", 2000, 2002).worse);
  CHECK(decide_for("dims=1x2x3 misuse=rank2", 2000, 0).worse);
  CHECK_FALSE(decide_for("dims=1x2x3 misuse=rank2", 0, 2000).worse);
}

TEST_CASE("a loss is slower in every round, and a slowdown is beyond the noise too") {
  const auto timing = [](const Laps& candidate) {
    return Timing{0, laps_of({100, 100, 100}), candidate, {}};
  };
  CHECK(timing(laps_of({104, 104, 105})).is_slowdown());
  CHECK_FALSE(timing(laps_of({110, 102, 110})).is_loss());
  CHECK(timing(laps_of({104, 104, 104}, 5)).is_loss());
  CHECK_FALSE(timing(laps_of({104, 104, 104}, 5)).is_slowdown());
  CHECK_FALSE(Timing{0, laps_of({1.3}), laps_of({1.5}), {}}.is_loss());

  Result result;
  result.timing = timing(laps_of({100, 100, 100}));
  result.sides[kCandidate].workspace_bytes = 1;
  CHECK(reasons_to_fail(result, false) == Words{"more workspace"});
}

TEST_CASE("the benchmark's means are geometric, over the large cases") {
  const std::string rows = "softmax_forward dims=2x2x1";
  const std::string one_row = "softmax_forward dims=1x2x1";
  const BenchmarkCase cases[] = {{rows, {40'000'000, laps_of({20}), laps_of({10}), laps_of({10})}},
                                 {rows, {40'000'000, laps_of({80}), laps_of({40}), laps_of({10})}},
                                 {rows, {1000, laps_of({1}), laps_of({99}), laps_of({1})}},
                                 {one_row, {40'000'000, laps_of({9999}), laps_of({99}), laps_of({10})}}};
  Benchmark benchmark;
  for (const BenchmarkCase& one : cases) benchmark.cases.push_back(one);
  const BenchmarkSummary summary = summarise(benchmark);
  CHECK(summary.candidate_over_copy == Approx(2));
  CHECK(summary.baseline_over_copy == Approx(4));
  CHECK(summary.worst_over_copy == 4);
  CHECK(summary.losses.size() == 1);
}

TEST_CASE("the CPU does not promise a timing more memory than it has") {
  const std::unique_ptr<Device> host = open_host();
  CHECK(host->reserve(2 * host->free_bytes()) == nullptr);
  CHECK(host->reserve(4096) != nullptr);
}

TEST_CASE("a random run counts only with every plan, every size and no refusal of ours") {
  std::vector<Result> results;
  const auto gaps = [&] {
    Report report;
    report.sides = sides_of(kCudnn, kShim);
    for (const Result& result : results) report.results.push_back(result);
    return spread_of(report).gaps;
  };
  for (const std::string& plan : operation_named("softmax_forward").plans) {
    for (std::int64_t elements = 1; elements <= 10'000'000; elements *= 10) {
      Result& result = results.emplace_back();
      result.verdict = Verdict::identical;
      result.problem = "softmax_forward";
      result.plan = plan;
      result.elements = elements;
    }
  }
  CHECK(gaps().empty());
  results.back().sides[kCandidate].status = 3000;
  results.erase(results.begin(), results.begin() + 8);
  std::erase_if(results, [](const Result& result) { return result.elements == 100; });
  CHECK(gaps().size() == 3);
}

TEST_CASE("batch norm's referee tells a sum of squares from a stable variance") {
  const ProblemPointer problem = parse_problem("batch_norm_training dims=4096x1x1x1 data=offset eps=0");
  const auto error_with_shift = [&](float shift) {
    float sum = 0;
    float squares = 0;
    for (int i = 0; i < 4096; ++i) {
      const float x = static_cast<float>(problem->data.front().at(i)) - shift;
      sum += x;
      squares += x * x;
    }
    const double inverse = 1 / std::sqrt(squares / 4096 - (sum / 4096) * (sum / 4096));
    const Expected expected =
        expected_at(*problem->referee(), {static_cast<int>(problem->tensors.size()) - 1, 0});
    return std::abs(inverse - expected.value) / expected.tolerance;
  };
  CHECK(error_with_shift(999) < 0.1);
  CHECK_FALSE(error_with_shift(0) < 10);
}

TEST_CASE("accepted findings are read as forgivingly as suites") {
  const auto accepting = [](const std::string& text) { return AcceptedFindings(Spool(text), "a"); };
  Result result;
  result.problem = parse_problem("softmax_forward type=f16 dims=1x2x3")->text;
  result.verdict = Verdict::candidate_wrong;
  result.worse = true;
  CHECK(accepting("\ufeffCandidate_Wrong : softmax_fwd type=half,float dims=1,2,3 # ticket\r\n")
            .covers(result, false));
  CHECK_FALSE(accepting("crashed: " + result.problem).covers(result, false));
  CHECK_THROWS_WITH(accepting("\ncandidate rong: " + result.problem),
                    Has("a:2: ") && Has("did you mean 'candidate wrong'?"));
  CHECK_THROWS_WITH(accepting(result.problem + " data=row:1"), Has("write the verdict"));
}

TEST_CASE("an interrupt ends the making of data and the referee's sums, until the results are being saved") {
  const ProblemPointer problem =
      parse_problem(GENERATE("softmax_forward dims=1x99x1x1", "reduce_tensor dims=1x99x1x1",
                             "batch_norm_training dims=9x2x3x3", "convolution_forward dims=1x2x5x5"));
  int output = 0;
  while (!problem->tensors[output].is_output) ++output;
  const auto is_cut_short = [](const std::function<void()>& work) {
    try {
      work();
    } catch (const Interrupted&) {
      return true;
    }
    return false;
  };
  // In a child, since an interrupt cannot be taken back.
  const pid_t child = fork();
  if (child == 0) {
    const auto judge = [&] { expected_at(*problem->referee(), {output, 0}); };
    const auto walk = [&] {
      for_each_run(problem->tensors[0], {0, problem->tensors[0].buffer_elements()}, [](const Run&) {});
    };
    catch_interrupts();
    std::raise(SIGTERM);
    const bool stops = is_cut_short(judge) && is_cut_short(walk);
    stop_throwing_interrupts();
    _exit(stops && !is_cut_short(judge) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

// Both sides are cuDNN, and fill each output with the value.
Result verdict_on_filled_outputs(const Problem& problem, double value) {
  Trial trial{std::vector<Outcome>(2), {}};
  const std::unique_ptr<Referee> referee = problem.referee();
  for (int t = 0; t < std::ssize(problem.tensors); ++t) {
    const Tensor& tensor = problem.tensors[t];
    if (!tensor.is_output) continue;
    const Window whole{0, tensor.buffer_elements()};
    std::vector<std::byte> bytes(tensor.buffer_bytes(), std::byte{0xff});
    for (std::int64_t index = 0; index < tensor.elements(); ++index)
      store(tensor.type, bytes.data(), tensor.offset_of(index), encode(tensor.type, value));
    add_part(trial, inspect(problem, *referee, t, whole, 2,
                            {{kBaseline, kCudnn, bytes.data()}, {kCandidate, kCudnn, bytes.data()}},
                            fixed_sample(problem)));
  }
  return decide(problem, trial, sides_of(kCudnn, kCudnn));
}

TEST_CASE("a problem of any family gets a verdict, whatever its sides gave") {
  random_problems(400, 2, 100, {}, [](const ProblemPointer& problem) {
    INFO(problem->text);
    for (const double value : {double{NAN}, HUGE_VAL, 0.0})
      CHECK_FALSE(verdict_on_filled_outputs(*problem, value).worse);
  });
}

TEST_CASE("NaN under dropout is wrong, though both sides agree on it") {
  const char* text = GENERATE("attention_forward dims=1x2x8x16 dropout=0.5",
                              "rnn_forward hidden=6 layers=3 dims=2x2x3 dropout=0.5 mode=training");
  const Result result = verdict_on_filled_outputs(*parse_problem(text), NAN);
  CHECK(result.verdict == Verdict::both_wrong);
  CHECK_THAT(result.sides[kBaseline].fault, Has("from finite inputs"));
}

TEST_CASE("the docs describe every deliberate difference and every verdict") {
  const std::string differences = read_file(sample("../../../docs/differences.md"));
  for (const Deliberate& row : deliberate_differences())
    CHECK_THAT(differences, Has("`" + std::string(row.name) + "`"));
  const std::string guide = read_file(sample("../../../docs/harness.md"));
  for (const std::string& verdict : kVerdictNames) CHECK_THAT(guide, Has("| " + verdict + " |"));
}

}  // namespace
}  // namespace dnnshim::test
