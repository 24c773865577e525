#include "ops/convolution/search.h"

#include <algorithm>

#include "core/required.h"
#include "ops/convolution/algorithms.h"
#include "ops/convolution/route.h"

namespace dnnshim::convolution {
namespace {

// Successes come first, the fastest at their head. On a tie id 1 leads, since programs that want repeatable
// gradients know id 0 as the one that adds with atomics.
void rank(const Outcomes& outcomes, int count, Finding& finding) {
  const auto& [best, frugal] = outcomes;
  const bool frugal_leads = best.status != CUDNN_STATUS_SUCCESS || frugal.milliseconds < best.milliseconds;
  // Second otherwise, unless the order is by time and it is slower.
  const int frugal_place = frugal_leads ? 0 : frugal.milliseconds > best.milliseconds ? count - 1 : 1;
  for (int place = 0, next = 1; place < count; ++place) {
    finding.results[place] = place == frugal_place ? Ranked{kFrugalAlgorithm, frugal} : Ranked{next++, best};
  }
}

}  // namespace

Status count_algorithms(cudnnHandle_t handle, Direction direction, int* count) {
  DNNSHIM_TRY(require_no_rival(handle));
  DNNSHIM_TRY(require_non_null({{"count", count}}));
  *count = algorithm_count(direction);
  return {};
}

Status measure_workspace(cudnnHandle_t handle, const Described& described, int algorithm,
                         std::size_t* bytes) {
  DNNSHIM_TRY(require_ours(handle, described));
  DNNSHIM_TRY(require_non_null({{"bytes", bytes}}));
  Problem problem;
  DNNSHIM_TRY(check(described, problem));
  DNNSHIM_TRY(as_final(require_algorithm(described.direction, algorithm)));
  *bytes = choice_of(*handle, problem, algorithm).workspace;
  if (algorithm != kFrugalAlgorithm) remember_workspace(problem, *bytes);
  return {};
}

Status search(cudnnHandle_t handle, const Described& described, const Trial& trial, int requested,
              const int* returned, const void* results, Finding& finding) {
  DNNSHIM_TRY(require_ours(handle, described));
  DNNSHIM_TRY(require_non_null({{"the place for the results", results}}));
  // cuDNN's _v7 calls take a null count, and a request for nothing.
  if (trial.kind != Trial::none) {
    DNNSHIM_TRY(require_non_null({{"the place for the count", returned}}));
    if (requested < 1) return bad_param(requested, " algorithms were asked for");
  }
  if (trial.kind == Trial::on_callers_memory) DNNSHIM_TRY(require_data(described, trial.operands));
  Problem problem;
  DNNSHIM_TRY(check(described, problem));

  Outcomes outcomes{{choice_of(*handle, problem, kFrugalAlgorithm + 1)},
                    {choice_of(*handle, problem, kFrugalAlgorithm)}};
  remember_workspace(problem, outcomes.best.choice.workspace);
  if (trial.kind == Trial::on_own_memory) {
    DNNSHIM_TRY(time_on_zeros(*handle, described, problem, outcomes));
  } else if (trial.kind == Trial::on_callers_memory) {
    Operands operands = trial.operands;
    operands.prior = {operands.output, problem.strides[problem.output()]};
    DNNSHIM_TRY(time_on_callers_memory(*handle, problem, operands, trial.workspace, outcomes));
  }
  rank(outcomes, algorithm_count(described.direction), finding);
  finding.count = std::clamp(requested, 0, algorithm_count(described.direction));
  finding.math = described.convolution->math;
  return {};
}

}  // namespace dnnshim::convolution
