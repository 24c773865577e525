#include "ops/convolution/dense/estimate.h"

#include "ops/convolution/dense/schedule.h"
#include "ops/convolution/dense/tiling.h"
#include "ops/convolution/times.h"

namespace dnnshim::convolution::dense {
namespace {

class Stopwatch final : public Executor {
 public:
  Stopwatch(const Problem& problem, const Plan& plan, const DeviceFacts& facts)
      : size_(size_of(problem.type)), k_splits_(plan.k_splits), facts_(facts) {}

  Status gather(const Gather& job) override {
    time_ += kLaunchTime + 2.1 * time_to_move(1.0 * job.lines * job.padded_length * size_);
    return {};
  }

  Status multiply(const Gemm& gemm) override {
    time_ += time_of(gemm, choose_tile(gemm, facts_), facts_);
    return ++launches_ < kMostLaunches ? Status{} : not_supported("an image has too many chunks to estimate");
  }

  Status add_partials(const float*, std::int64_t split_stride, const Strides&) override {
    time_ += kLaunchTime + time_to_add_splits(static_cast<double>(split_stride), size_, k_splits_);
    return {};
  }

  double time() const { return time_; }

 private:
  static constexpr int kMostLaunches = 1024;

  int size_;
  int k_splits_;
  const DeviceFacts& facts_;
  double time_ = 0;
  int launches_ = 0;
};

}  // namespace

std::optional<double> estimate(const Problem& given, const DeviceFacts& facts) {
  if (!demand(given, facts)) return std::nullopt;
  Problem problem = form_of(given, facts);
  problem.beta = 0;  // as in a workspace query, which must choose the same method
  const std::optional<Plan> plan = make_plan(problem, facts);
  if (!plan) return std::nullopt;
  // The first chunk of images stands for all.
  const auto chunks = static_cast<double>(ceil_div(problem.batch, plan->chunk_images));
  problem.batch = plan->chunk_images;
  Stopwatch stopwatch(problem, *plan, facts);
  alignas(kWorkspaceAlignment) static std::byte unread;
  const Operands operands{{&unread, &unread, &unread}, &unread, {&unread}};
  return schedule(problem, *plan, operands, &unread, stopwatch).ok()
             ? std::optional(chunks * stopwatch.time())
             : std::nullopt;
}

}  // namespace dnnshim::convolution::dense
