#include "ops/convolution/algorithms.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "core/fork_safe_mutex.h"
#include "cuda/device.h"
#include "ops/convolution/route.h"

namespace dnnshim::convolution {
namespace {

// A program whose images all differ in size would otherwise grow the table for ever.
constexpr std::size_t kMostLayers = 1 << 16;

struct Answers {
  std::size_t last = 0;
  std::size_t for_largest_batch = 0;
  std::int64_t largest_batch = 0;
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
  for (const Axis& axis : problem.axes)
    mix(axis.size, axis.window, axis.stride, axis.dilation, axis.pad_before);
  return hash;
}

bool was_enough_for_layer(const Problem& problem, std::size_t budget, std::size_t bytes) {
  const std::lock_guard lock(fork_safe_mutex<Answers>());
  const auto found = answers_by_layer().find(hash_of_layer(problem, budget));
  return found != answers_by_layer().end() &&
         bytes >= std::min(found->second.last, found->second.for_largest_batch);
}

}  // namespace

std::size_t budget_of(const Handle& handle, const Problem& problem, int algorithm) {
  // In the order of Direction. cuDNN has never implemented the first and the last.
  constexpr std::array<int, 3> kModest{CUDNN_CONVOLUTION_FWD_ALGO_DIRECT, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT,
                                       CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD};
  if (algorithm == 0) return 2;
  if (algorithm != kModest[static_cast<int>(problem.direction)]) return 0;
  return forwards_id_zero(handle, problem) ? 2 : 1;
}

Choice choice_of(const Handle& handle, const Problem& problem, std::size_t budget) {
  return handle.device == nullptr ? Choice{} : choose(problem, handle.device->facts, kBudgets[budget]);
}

void remember_workspace(const Problem& problem, std::size_t budget, std::size_t bytes) {
  if (kBudgets[budget] == 0) return;
  const std::lock_guard lock(fork_safe_mutex<Answers>());
  if (answers_by_layer().size() >= kMostLayers) answers_by_layer().clear();
  Answers& answers = answers_by_layer()[hash_of_layer(problem, budget)];
  answers.last = bytes;
  if (problem.batch >= answers.largest_batch) answers = {bytes, bytes, problem.batch};
}

Status choose_within(const Handle& handle, const Problem& problem, int algorithm, const Workspace& workspace,
                     Choice& choice) {
  const std::size_t budget = budget_of(handle, problem, algorithm);
  choice = choice_of(handle, problem, budget);
  const std::size_t given = workspace.data == nullptr ? 0 : workspace.bytes;
  if (choice.workspace <= given) return {};
  if (!was_enough_for_layer(problem, budget, given)) {
    return bad_param("algorithm ", algorithm, " needs a workspace of ", choice.workspace, " bytes, and ",
                     workspace.data == nullptr ? "it is null" : concat("it has ", given));
  }
  choice = choose(problem, handle.device->facts, given, choice.method + 1);
  return {};
}

}  // namespace dnnshim::convolution
