#include "ops/convolution/algorithms.h"

#include <array>
#include <atomic>
#include <bit>

#include "cuda/device.h"

namespace dnnshim::convolution {
namespace {

constexpr std::uint64_t kSizeBits = 0xffffffff;
static_assert(kMostWorkspace + kWorkspaceAlignment <= kSizeBits);

// The upper half of a layer's hash, and the size. A layer that loses its slot is held to the exact size.
constinit std::array<std::atomic<std::uint64_t>, 4096> last_answers{};

std::uint64_t hash_of_layer(const Problem& problem) {
  std::uint64_t hash = 0;
  const auto mix = [&](auto... values) {
    ((hash = (std::rotl(hash, 29) ^ static_cast<std::uint64_t>(values)) * 0x9e3779b97f4a7c15 + 1), ...);
  };
  mix(problem.direction, problem.type, problem.channels, problem.filters, problem.groups);
  for (const Axis& axis : problem.axes)
    mix(axis.size, axis.window, axis.stride, axis.dilation, axis.pad_before);
  return hash ^ hash >> 32;
}

bool was_enough_for_layer(const Problem& problem, std::size_t bytes) {
  const std::uint64_t hash = hash_of_layer(problem);
  const std::uint64_t answer = last_answers[hash % last_answers.size()].load(std::memory_order_relaxed);
  return (answer | kSizeBits) == (hash | kSizeBits) && bytes >= (answer & kSizeBits);
}

}  // namespace

Choice choice_of(const Handle& handle, const Problem& problem, int algorithm) {
  if (handle.device == nullptr) return {};
  return choose(problem, handle.device->facts, algorithm == kFrugalAlgorithm ? 0 : kAnyWorkspace);
}

void remember_workspace(const Problem& problem, std::size_t bytes) {
  const std::uint64_t hash = hash_of_layer(problem);
  last_answers[hash % last_answers.size()].store((hash & ~kSizeBits) | bytes, std::memory_order_relaxed);
}

Status choose_within(const Handle& handle, const Problem& problem, int algorithm, const Workspace& workspace,
                     Choice& choice) {
  choice = choice_of(handle, problem, algorithm);
  const std::size_t given = workspace.data == nullptr ? 0 : workspace.bytes;
  if (choice.workspace <= given) return {};
  if (!was_enough_for_layer(problem, given)) {
    return bad_param("algorithm ", algorithm, " needs a workspace of ", choice.workspace, " bytes, and ",
                     workspace.data == nullptr ? "it is null" : concat("it has ", given));
  }
  choice = choose(problem, handle.device->facts, given, choice.method + 1);
  return {};
}

}  // namespace dnnshim::convolution
