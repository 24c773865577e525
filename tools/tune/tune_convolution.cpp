// Times each convolution on standard input, one problem string a line. It prints a row for a plain copy of
// the largest tensor, one for the best method but halo, then rows for halo's plans: its choice, and its best
// with each way of moving data and each tile.
#include <cmath>
#include <set>
#include <stdexcept>

#include "bench.h"
#include "core/text.h"
#include "ops/convolution/gpu.h"
#include "ops/convolution/halo/launch.h"
#include "problems/parse.h"
#include "replay/convolution_problem.h"

namespace dnnshim::convolution {
namespace {

Operands operands_in(const tune::Bench::Buffers& buffers, const Problem& problem) {
  Operands operands{.output = buffers.output, .prior = {buffers.output, problem.strides[problem.output()]}};
  for (int tensor = 0, input = 0; tensor < kTensors; ++tensor)
    operands.tensors[tensor] = tensor == problem.output() ? buffers.output : buffers.inputs[input++];
  return operands;
}

std::string describe_tile(const auto& plan) {
  return concat("halo tile=", plan.tile.rows(), "x", plan.tile.columns, " box=", plan.box.side(3), "x",
                plan.box.side(2), "x", plan.box.side(1), "x", plan.box.side(0),
                " estimate=", std::lround(plan.time));
}

std::string describe(const halo::FpropPlan& plan) {
  return concat(describe_tile(plan), " splits=", plan.k_splits, " tma_loads=", int{plan.patch.uses_tma},
                " tma_stores=", int{plan.output.uses_tma}, " stages=", plan.patch_stages, ",",
                plan.filter_stages);
}

std::string describe(const halo::WgradPlan& plan) {
  return concat(describe_tile(plan), " splits=", plan.splits, " tma_loads=", int{plan.uses_only_tma()},
                " gathered=", static_cast<std::int64_t>(plan.inputs.gathered_bytes()),
                " stages=", plan.stages);
}

void* allocate_workspace() {
  void* workspace = nullptr;
  tune::must(cudaMalloc(&workspace, kMostWorkspace + kWorkspaceAlignment));
  return workspace;
}

void tune_line(tune::Bench& bench, const std::string& line) {
  constexpr double kProductsPerMicrosecond = 1e8;  // 200 TFLOP/s
  static void* const workspace = allocate_workspace();
  const harness::ProblemPointer parsed = harness::parse_problem(line);
  const auto* layer = dynamic_cast<const harness::ConvolutionProblem*>(parsed.get());
  if (layer == nullptr) throw std::runtime_error("not a convolution: " + line);
  const Problem& problem = layer->given_to_library;
  const cuda::Queue queue{bench.device(), bench.stream()};
  const DeviceFacts& facts = queue.device.facts;

  std::int64_t span = 0;
  for (int tensor = 0; tensor < kTensors; ++tensor)
    span = std::max(span, problem.shape(tensor).dims[0] * problem.strides[tensor][0]);
  const std::int64_t positions = problem.shape(kResult).elements() / problem.filters;
  const double products =
      static_cast<double>(positions) * static_cast<double>(problem.shape(kFilter).elements());
  bench.begin(line, problem.type, span, 2, products / kProductsPerMicrosecond);

  Choice choice = choose(problem, facts);
  if (methods()[choice.method].name == "halo")
    choice = choose(problem, facts, kAnyWorkspace, choice.method + 1);
  bench.time(std::string(methods()[choice.method].name), [&](const tune::Bench::Buffers& buffers) {
    return run_on_gpu(choice, problem, operands_in(buffers, problem), workspace, queue);
  });
  if (!halo::demand_if(true, problem, facts) && !halo::demand_if(false, problem, facts)) return;
  const Problem form = halo::form_of(problem);
  std::set<std::string> timed;
  const auto time = [&](const auto& plan) {
    if (!plan || !timed.insert(describe(*plan)).second) return;
    bench.time(describe(*plan), [&](const tune::Bench::Buffers& buffers) {
      return halo::launch(form, *plan, operands_in(buffers, form), workspace, queue);
    });
  };
  const auto time_each = [&](const auto& tiles, auto plan_with) {
    time(plan_with({}));
    for (const bool by_tma : {false, true}) time(plan_with({.moves_by_tma = by_tma}));
    time(plan_with({.k_splits = 1}));
    for (const halo::Tile& tile : tiles) time(plan_with({tile}));
  };
  if (problem.direction == Direction::backward_filter) {
    time_each(halo::kWgradTiles,
              [&](const halo::Choices& only) { return halo::plan_wgrad(form, facts, only); });
  } else {
    time_each(halo::kFpropTiles,
              [&](const halo::Choices& only) { return halo::plan_fprop(form, facts, only); });
  }
}

}  // namespace
}  // namespace dnnshim::convolution

int main(int argc, char** argv) {
  return dnnshim::tune::tune_lines(argc, argv, dnnshim::convolution::tune_line);
}
