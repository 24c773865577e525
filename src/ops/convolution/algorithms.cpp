#include "ops/convolution/algorithms.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "core/fork_safe_mutex.h"
#include "cuda/device.h"
#include "ops/convolution/precision.h"
#include "ops/convolution/route.h"

namespace dnnshim::convolution {
namespace {

// A program that keeps making new layers would otherwise grow the table for ever.
constexpr std::size_t kMostLayers = 1 << 16;

struct Answers {
  std::size_t last = 0;
  std::size_t for_largest = 0;
  std::int64_t most_elements = 0;  // of x
};

// Never destroyed, since other threads may convolve while the process exits.
std::unordered_map<std::uint64_t, Answers>& answers_by_layer() {
  static auto* const answers = new std::unordered_map<std::uint64_t, Answers>;
  return *answers;
}

std::uint64_t hash_of_layer(const Problem& problem, std::size_t budget) {
  std::uint64_t hash = budget;
  const auto mix = [&](auto... values) {
    ((hash = (std::rotl(hash, 29) ^ static_cast<std::uint64_t>(values)) * 0x9e3779b97f4a7c15 + 1), ...);
  };
  mix(problem.direction, problem.type, problem.channels, problem.filters, problem.groups);
  for (const Axis& axis : problem.axes) mix(axis.window, axis.stride, axis.dilation, axis.pad_before);
  return hash;
}

bool was_enough_for_layer(const Problem& problem, std::size_t budget, std::size_t bytes) {
  const std::lock_guard lock(fork_safe_mutex<Answers>());
  const auto found = answers_by_layer().find(hash_of_layer(problem, budget));
  return found != answers_by_layer().end() &&
         bytes >= std::min(found->second.last, found->second.for_largest);
}

}  // namespace

std::size_t budget_of(const Handle& handle, const Problem& problem, int algorithm) {
  // In the order of Direction. cuDNN has never implemented the first and the last.
  constexpr std::array<int, 3> kModest{CUDNN_CONVOLUTION_FWD_ALGO_DIRECT, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT,
                                       CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD};
  const bool is_modest = algorithm == kModest[static_cast<int>(problem.direction)];
  if (algorithm == 0 || (is_modest && forwards_id_zero(handle, problem))) return kBudgets.size() - 1;
  const bool is_exact = problem.type == ElementType::f32 && !may_use_tf32(problem.direction, algorithm);
  return (is_exact ? 2 : 0) + (is_modest ? 1 : 0);
}

Problem within(const Problem& problem, std::size_t budget) {
  return kBudgets[budget].allows_tf32 ? problem : in_true_f32(problem);
}

Choice choice_of(const Handle& handle, const Problem& problem, std::size_t budget) {
  if (!handle.has_gpu()) return {};
  Choice choice = choose(within(problem, budget), handle.device().facts, kBudgets[budget].workspace);
  choice.may_borrow = kBudgets[budget].workspace == 0 && handle.device().facts.has_scratch;
  return choice;
}

void remember_workspace(const Problem& problem, std::size_t budget, std::size_t bytes) {
  if (kBudgets[budget].workspace == 0) return;
  const std::lock_guard lock(fork_safe_mutex<Answers>());
  if (answers_by_layer().size() >= kMostLayers) answers_by_layer().clear();
  Answers& answers = answers_by_layer()[hash_of_layer(problem, budget)];
  answers.last = bytes;
  const std::int64_t elements = problem.shape(kImage).elements();
  if (elements >= answers.most_elements) answers = {bytes, bytes, elements};
}

Status choose_within(const Handle& handle, Problem& problem, int algorithm, const Workspace& workspace,
                     Choice& choice) {
  const std::size_t budget = budget_of(handle, problem, algorithm);
  problem = within(problem, budget);
  choice = choice_of(handle, problem, budget);
  const std::size_t given = workspace.data == nullptr ? 0 : workspace.bytes;
  if (choice.workspace <= given) return {};
  if (!was_enough_for_layer(problem, budget, given) &&
      choose_unsplit(problem, handle.device().facts, kBudgets[budget].workspace).workspace > given) {
    return bad_param("algorithm ", algorithm, " needs a workspace of ", choice.workspace, " bytes, and ",
                     workspace.data == nullptr ? "it is null" : concat("it has ", given));
  }
  choice = choose(problem, handle.device().facts, given, choice.method + 1);
  return {};
}

}  // namespace dnnshim::convolution
