#include "ops/convolution/search.h"

#include <algorithm>
#include <chrono>
#include <vector>

#include "core/required.h"
#include "ops/convolution/run.h"

namespace dnnshim::convolution {
namespace {

Status time_run(const Handle& handle, const Problem& problem, const Operands& operands, float& milliseconds) {
  const auto start = std::chrono::steady_clock::now();
  DNNSHIM_TRY(run(handle, problem, operands));
  milliseconds = std::chrono::duration<float, std::milli>(std::chrono::steady_clock::now() - start).count();
  return {};
}

Status time_on_zeros(const Handle& handle, const Described& described, const Problem& problem,
                     float& milliseconds) {
  std::array<std::vector<std::byte>, kTensors> zeros;
  zeros[kImage].resize(described.image->bytes);
  zeros[kFilter].resize(problem.shape(kFilter).elements() * size_of(problem.type));
  zeros[kResult].resize(described.result->bytes);
  const Operands operands{{zeros[kImage].data(), zeros[kFilter].data(), zeros[kResult].data()},
                          zeros[problem.output()].data()};
  return time_run(handle, problem, operands, milliseconds);
}

}  // namespace

Status count_algorithms(cudnnHandle_t handle, Direction direction, int* count) {
  DNNSHIM_TRY(require_ours(handle));
  DNNSHIM_TRY(require_non_null({{"count", count}}));
  *count = algorithm_count(direction);
  return {};
}

Status measure_workspace(cudnnHandle_t handle, const Described& described, int algorithm,
                         std::size_t* bytes) {
  DNNSHIM_TRY(require_ours(handle));
  DNNSHIM_TRY(require_non_null({{"bytes", bytes}}));
  Problem problem;
  DNNSHIM_TRY(check(described, problem));
  DNNSHIM_TRY(require_algorithm(described.direction, algorithm));
  *bytes = 0;
  return {};
}

Status search(cudnnHandle_t handle, const Described& described, Trial trial, const Operands& operands,
              int requested, const int* returned, const void* results, Finding& finding) {
  DNNSHIM_TRY(require_ours(handle));
  DNNSHIM_TRY(require_non_null({{"the place for the results", results}}));
  // cuDNN's _v7 calls take a null count, and a request for nothing.
  if (trial != Trial::none) {
    DNNSHIM_TRY(require_non_null({{"the place for the count", returned}}));
    if (requested < 1) return bad_param(requested, " algorithms were asked for");
  }
  if (trial == Trial::on_callers_memory) DNNSHIM_TRY(require_data(described, operands));
  Problem problem;
  DNNSHIM_TRY(check(described, problem));
  finding.count = std::clamp(requested, 0, algorithm_count(described.direction));
  finding.math = described.convolution->math;
  if (trial == Trial::none) return {};
  return trial == Trial::on_own_memory ? time_on_zeros(*handle, described, problem, finding.milliseconds)
                                       : time_run(*handle, problem, operands, finding.milliseconds);
}

}  // namespace dnnshim::convolution
