#include "ops/attention/plan.h"

#include <algorithm>
#include <climits>
#include <numeric>

namespace dnnshim::attention {
namespace {

// Keys are split until a multiprocessor has this many blocks, which is all that its registers hold,
// each with at least this many keys.
constexpr int kSplitBlocksPerMultiprocessor = 2;
constexpr int kFewestKeysPerSplit = 128;

// Up to this many rows, a whole tile of the unsplit kernel would be mostly empty.
constexpr int kFewRows = 32;

int shared_bytes_of(Kernel kernel, int width, bool has_bias) {
  const auto [rows, columns] = tile_of(kernel, width);
  const bool is_by_query = kernel <= Kernel::query_gradient || kernel == Kernel::bias_gradient;
  const int bias = !has_bias ? 0 : is_by_query ? rows * pitch_of(columns) : columns * pitch_of(rows);
  if (kernel == Kernel::bias_gradient) return ((rows + columns) * pitch_of(width) + bias) * kElementBytes;
  if (kernel <= Kernel::split_forward)
    return (rows * pitch_of(width) + stages_of(kernel, width) * (2 * columns * pitch_of(width) + bias)) *
           kElementBytes;
  return ((2 * rows + 3 * columns) * pitch_of(width) + bias) * kElementBytes +
         2 * columns * static_cast<int>(sizeof(RowTerms));
}

class Planner {
 public:
  Planner(const Problem& problem, const DeviceFacts& facts)
      : problem_(problem),
        facts_(facts),
        width_(power_of_two(std::max(problem.width, problem.value_width), 64, kWidestHead)),
        matrices_(std::int64_t{problem.batch} * problem.heads) {}

  std::optional<Plan> plan() {
    problem_.is_backward ? add_backward() : add_forward();
    if (plan_.workspace_bytes > 0) plan_.workspace_bytes += kVectorBytes;
    return fits_ && can_run(plan_, facts_) ? std::optional(plan_) : std::nullopt;
  }

 private:
  // A block for each tile of each group, `each` times.
  Step& add(Kernel kernel, std::int64_t rows, int group, std::int64_t each = 1) {
    const int width = kernel == Kernel::bias_gradient ? kBiasGradientWidth : width_;
    const std::int64_t tiles = ceil_div(rows, tile_of(kernel, width).rows);
    const int shared_bytes = shared_bytes_of(kernel, width, problem_.has(kBias));
    return plan_.steps.emplace_back(Step{kernel, width, counted(matrices_ / group, tiles * each),
                                         shared_bytes, static_cast<int>(tiles), 1, FastDivmod(group)});
  }

  int counted(std::int64_t matrices, std::int64_t blocks_each) {
    fits_ = fits_ && blocks_each <= INT_MAX / matrices;
    return fits_ ? static_cast<int>(matrices * blocks_each) : 0;
  }

  void add_forward() {
    const int whole_rows = tile_of(Kernel::forward, width_).rows;
    // The dropout mask is drawn for 16 neighbouring queries of one head.
    const int group =
        problem_.has_dropout || problem_.may_outgrow_queries || problem_.queries >= whole_rows
            ? 1
            : std::gcd(problem_.heads / problem_.key_heads, problem_.heads / problem_.value_heads);
    const std::int64_t rows = std::int64_t{problem_.queries} * group;
    const auto blocks_of = [&](int tile_rows) { return matrices_ / group * ceil_div(rows, tile_rows); };
    const Tile split = tile_of(Kernel::split_forward, width_);
    const bool leaves_gpu_idle =
        blocks_of(whole_rows) < facts_.multiprocessors / 4 && problem_.keys >= 4 * kFewestKeysPerSplit;
    if ((rows > kFewRows && !leaves_gpu_idle) || problem_.may_outgrow_queries) {
      add(Kernel::forward, rows, group);
      return;
    }
    const auto splits = static_cast<int>(std::clamp<std::int64_t>(
        kSplitBlocksPerMultiprocessor * facts_.multiprocessors / blocks_of(split.rows), 1,
        ceil_div(problem_.keys, kFewestKeysPerSplit)));
    add(Kernel::split_forward, rows, group, splits).splits = splits;
    if (splits == 1) return;
    const std::int64_t all_rows = matrices_ * problem_.queries;
    const int blocks =
        counted(1, ceil_div(all_rows * ceil_div(problem_.value_width, kMergedColumns), kWarps));
    plan_.steps.push_back({Kernel::merge, width_, blocks, 0, 1, splits, {}});
    plan_.workspace_bytes = all_rows * splits * partial_floats(width_) * std::int64_t{sizeof(float)};
  }

  // Each gradient is summed by one thread, so it repeats bit for bit. The first kernel also writes RowTerms.
  void add_backward() {
    add(Kernel::query_gradient, problem_.queries, 1);
    const int key_group = problem_.heads / problem_.key_heads;
    const int value_group = problem_.heads / problem_.value_heads;
    if (width_ == kWidestHead) {
      add(Kernel::key_gradient, problem_.keys, key_group);
      add(Kernel::value_gradient, problem_.keys, value_group);
    } else if (key_group == value_group) {
      add(Kernel::key_value_gradients, problem_.keys, key_group);
    } else {
      add(Kernel::key_value_gradients, problem_.keys, key_group).writes_values = false;
      add(Kernel::key_value_gradients, problem_.keys, value_group).writes_keys = false;
    }
    if (problem_.has(kDbias)) {
      add(Kernel::bias_gradient, problem_.queries,
          problem_.batch / problem_.dbias_batch * (problem_.heads / problem_.dbias_heads),
          ceil_div(problem_.keys, tile_of(Kernel::bias_gradient, 0).columns));
    }
    plan_.workspace_bytes = matrices_ * rows_with_terms(problem_.queries) * std::int64_t{sizeof(RowTerms)};
  }

  const Problem& problem_;
  const DeviceFacts& facts_;
  int width_;
  std::int64_t matrices_;
  Plan plan_;
  bool fits_ = true;
};

}  // namespace

std::optional<Plan> make_plan(const Problem& problem, const DeviceFacts& facts) {
  const bool is_possible = size_of(problem.type) == kElementBytes &&
                           std::max(problem.width, problem.value_width) <= kWidestHead &&
                           std::max(problem.queries, problem.keys) <= kLongestSequence &&
                           std::int64_t{problem.batch} * problem.heads <= INT_MAX && problem.heads <= 1 << 20;
  return is_possible ? Planner(problem, facts).plan() : std::nullopt;
}

bool has_whole_vectors(const Problem& problem, Port port) {
  constexpr int kVector = kVectorBytes / kElementBytes;
  const Tensor& tensor = problem.tensors[port];
  return !tensor.is_used ||
         (tensor.offsets == nullptr && is_aligned(tensor.data) && problem.width_of(port) % kVector == 0 &&
          (tensor.batch_stride | tensor.head_stride | tensor.row_stride) % kVector == 0);
}

bool can_run(const Plan& plan, const DeviceFacts& facts) {
  return facts.tensor_cores != TensorCores::none && std::ranges::all_of(plan.steps, [&](const Step& step) {
           return step.shared_bytes <= facts.shared_bytes_per_block;
         });
}

Arguments::Arguments(const Problem& bound, const Step& planned, void* any_workspace)
    : problem(bound),
      step(planned),
      workspace(std::bit_cast<void*>(round_up(std::bit_cast<std::int64_t>(any_workspace), kVectorBytes))),
      key_group(bound.heads / bound.key_heads),
      key_page_rows(bound.key_pages.rows),
      value_page_rows(bound.value_pages.rows) {
  for (int m = 0; m < problem.mask_count; ++m) {
    float& fill = problem.masks[m].fill;
    if (fill <= kHighestMaskingFill) {
      fill = -INFINITY;
    } else {
      filling_masks = m + 1;
    }
  }
  const auto is_whole = [&](Port port, Port pages) {
    return problem.width_of(port) == step.width && has_whole_vectors(problem, port) && !problem.has(pages);
  };
  step.is_plain = !scales_first() && !problem.has_dropout && !problem.may_outgrow_queries &&
                  is_whole(kK, kKeyPages) && is_whole(kV, kValuePages);
}

}  // namespace dnnshim::attention
