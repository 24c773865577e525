#include "ops/convolution/halo/plan.h"

#include <map>

#include "core/fork_safe_mutex.h"
#include "ops/convolution/dense/layouts.h"
#include "ops/convolution/halo/against_dense.h"

namespace dnnshim::convolution::halo {
namespace {

// A program that keeps making new layers would otherwise grow the table for ever.
constexpr std::size_t kMostPlans = 1024;

// Narrower groups leave nearly all of a tile empty.
constexpr int kNarrowestGroup = 8;

// Below this, one launch of the general kernel is as quick.
constexpr double kFewestProducts = 1 << 20;

// These keep the arithmetic on coordinates within an int, for boxes that overhang too.
bool is_within_limits(const Problem& problem) {
  constexpr std::int64_t kMostStep = 1 << 10;
  for (const Axis& axis : problem.axes) {
    if (std::max({axis.window, axis.stride, axis.dilation}) > kMostStep ||
        std::max({axis.size, std::abs(axis.pad_before), std::abs(axis.pad_after)}) >
            dense::kMostElements / 4) {
      return false;
    }
  }
  return problem.batch <= dense::kMostElements &&
         std::max(problem.channels, problem.filters) <= dense::kLargestStep &&
         problem.shape(kFilter).elements() <= dense::kMostElements;
}

using Key = std::array<std::int64_t, 10 + 6 * kMaxAxes + kTensors*(2 + kMaxAxes)>;

Key key_of(const Problem& problem, const DeviceFacts& facts) {
  Key key{};
  auto next = key.begin();
  const auto add = [&](auto... values) { ((*next++ = static_cast<std::int64_t>(values)), ...); };
  add(facts.multiprocessors, facts.shared_bytes_per_block, problem.direction, problem.type,
      problem.flips_filter, problem.batch, problem.channels, problem.filters, problem.groups,
      problem.axis_count);
  for (const Axis& axis : problem.axes)
    add(axis.size, axis.window, axis.stride, axis.dilation, axis.pad_before, axis.pad_after);
  for (const Strides& strides : problem.strides) next = std::copy_n(strides.begin(), 2 + kMaxAxes, next);
  return key;
}

std::optional<Plan> search(const Problem& problem, const DeviceFacts& facts) {
  if (problem.direction == Direction::backward_filter) return plan_wgrad(problem, facts);
  return plan_fprop(problem, facts);
}

}  // namespace

std::optional<Plan> make_plan(const Problem& problem, const DeviceFacts& facts) {
  if (facts.tensor_cores != TensorCores::hopper || !allows_tensor_cores(problem, facts) ||
      !is_within_limits(problem))
    return std::nullopt;
  // Never destroyed, since other threads may convolve while the process exits.
  static auto* const known = new std::map<Key, std::optional<Plan>>;
  const Key key = key_of(problem, facts);
  const std::lock_guard lock(fork_safe_mutex<Plan>());
  if (const auto found = known->find(key); found != known->end()) return found->second;
  if (known->size() >= kMostPlans) known->clear();
  return known->emplace(key, search(problem, facts)).first->second;
}

Demand demand_if(bool is_quicker, const Problem& problem, const DeviceFacts& facts) {
  const std::int64_t narrowest = std::min(problem.channels, problem.filters) / problem.groups;
  const std::int64_t positions = problem.shape(kResult).elements() / problem.filters;
  const double products =
      static_cast<double>(positions) * static_cast<double>(problem.shape(kFilter).elements());
  if (!kHasCutlass || (problem.groups > 1 && narrowest < kNarrowestGroup) || products < kFewestProducts)
    return std::nullopt;
  const std::optional<Plan> plan = make_plan(problem, facts);
  if (!plan || is_quicker_than_dense(problem, *plan) != is_quicker) return std::nullopt;
  const auto* fprop = std::get_if<FpropPlan>(&*plan);
  const std::size_t bytes = fprop != nullptr ? fprop->workspace : partials_bytes(problem, facts);
  return bytes + kWorkspaceAlignment <= kMostWorkspace ? Demand(bytes) : std::nullopt;
}

Demand demand(const Problem& problem, const DeviceFacts& facts) { return demand_if(true, problem, facts); }

}  // namespace dnnshim::convolution::halo

namespace dnnshim::convolution::halo_after_dense {

Demand demand(const Problem& problem, const DeviceFacts& facts) {
  return halo::demand_if(false, problem, facts);
}

}  // namespace dnnshim::convolution::halo_after_dense
