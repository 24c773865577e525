#include "ops/convolution/halo/plan.h"

#include <cmath>
#include <map>

#include "core/fork_safe_mutex.h"
#include "ops/convolution/dense/estimate.h"
#include "ops/convolution/implicit_gemm/fold.h"
#include "ops/convolution/implicit_gemm/layouts.h"

namespace dnnshim::convolution::halo {
namespace {

// A program that keeps making new layers would otherwise grow the table for ever.
constexpr std::size_t kMostPlans = 1024;

// Below this, one launch of the general kernel is as quick.
constexpr double kFewestProducts = 1 << 20;

// These keep the arithmetic on coordinates within an int, for boxes that overhang too.
bool is_within_limits(const Problem& problem) {
  constexpr std::int64_t kMostStep = 1 << 10;
  for (const Axis& axis : problem.axes) {
    if (std::max({axis.window, axis.stride, axis.dilation}) > kMostStep ||
        std::max({axis.size, std::abs(axis.pad_before), std::abs(axis.pad_after)}) > kMostElements / 4) {
      return false;
    }
  }
  return problem.batch <= kMostElements && std::max(problem.channels, problem.filters) <= kLargestStep &&
         problem.shape(kFilter).elements() <= kMostElements;
}

using Key = std::array<std::int64_t, 11 + 6 * kMaxAxes + kTensors*(2 + kMaxAxes)>;

Key key_of(const Problem& problem, const DeviceFacts& facts) {
  Key key{};
  auto next = key.begin();
  const auto add = [&](auto... values) { ((*next++ = static_cast<std::int64_t>(values)), ...); };
  add(facts.multiprocessors, facts.shared_bytes_per_block, facts.max_cluster_blocks, problem.direction,
      problem.type, problem.flips_filter, problem.batch, problem.channels, problem.filters, problem.groups,
      problem.axis_count);
  for (const Axis& axis : problem.axes)
    add(axis.size, axis.window, axis.stride, axis.dilation, axis.pad_before, axis.pad_after);
  for (const Strides& strides : problem.strides) next = std::copy_n(strides.begin(), 2 + kMaxAxes, next);
  return key;
}

struct Found {
  std::optional<Plan> plan;
  bool beats_dense = false;
};

Found search(const Problem& given, const DeviceFacts& facts) {
  const auto judged = [&](const auto& plan) {
    return plan ? Found{*plan, plan->time < dense::estimate(given, facts).value_or(INFINITY)} : Found{};
  };
  const Problem problem = form_of(given);
  if (!is_within_limits(problem)) return {};
  return problem.direction == Direction::backward_filter ? judged(plan_wgrad(problem, facts))
                                                         : judged(plan_fprop(problem, facts));
}

Found recall_or_search(const Problem& problem, const DeviceFacts& facts) {
  if (facts.tensor_cores != TensorCores::hopper || !allows_tensor_cores(problem, facts)) return {};
  // Never destroyed, since other threads may convolve while the process exits.
  static auto* const known = new std::map<Key, Found>;
  const Key key = key_of(problem, facts);
  const std::lock_guard lock(fork_safe_mutex<Plan>());
  if (const auto found = known->find(key); found != known->end()) return found->second;
  if (known->size() >= kMostPlans) known->clear();
  return known->emplace(key, search(problem, facts)).first->second;
}

}  // namespace

std::optional<Plan> make_plan(const Problem& problem, const DeviceFacts& facts) {
  return recall_or_search(problem, facts).plan;
}

Problem form_of(const Problem& problem) {
  return fold_windows(problem).value_or(without_unread_pixels(problem));
}

std::size_t workspace_of(const Plan& plan) {
  const auto* fprop = std::get_if<FpropPlan>(&plan);
  return fprop != nullptr ? fprop->workspace : std::get<WgradPlan>(plan).workspace();
}

Demand demand_if(bool is_quicker, const Problem& problem, const DeviceFacts& facts) {
  const std::int64_t positions = problem.shape(kResult).elements() / problem.filters;
  const double products =
      static_cast<double>(positions) * static_cast<double>(problem.shape(kFilter).elements());
  const bool is_depthwise =
      problem.groups > 1 && std::max(problem.channels, problem.filters) == problem.groups;
  if (!kHasCutlass || is_depthwise || products < kFewestProducts) return std::nullopt;
  const auto [plan, beats_dense] = recall_or_search(problem, facts);
  if (!plan || beats_dense != is_quicker) return std::nullopt;
  const std::size_t bytes = workspace_of(*plan);
  return bytes + kWorkspaceAlignment <= kMostWorkspace ? Demand(bytes) : std::nullopt;
}

Demand demand(const Problem& problem, const DeviceFacts& facts) { return demand_if(true, problem, facts); }

}  // namespace dnnshim::convolution::halo

namespace dnnshim::convolution::halo_after_dense {

Demand demand(const Problem& problem, const DeviceFacts& facts) {
  return halo::demand_if(false, problem, facts);
}

}  // namespace dnnshim::convolution::halo_after_dense
