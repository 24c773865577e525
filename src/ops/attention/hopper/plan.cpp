#include "ops/attention/hopper/plan.h"

#include <algorithm>
#include <climits>

namespace dnnshim::attention::hopper {
namespace {

// A third warpgroup hides more of the softmax of narrow heads, but its tile may have this much more padding.
constexpr double kThirdConsumerGain = 1.1;

// Short sequences are mostly the starts and ends of tiles, which a second block on the multiprocessor hides.
constexpr int kMostQueriesOfTwoBlocks = 256;

bool takes(const Problem& problem, const Step& step) {
  if (problem.has(kKeyPages) || problem.has(kValuePages) || problem.key_heads != problem.value_heads)
    return false;
  if (step.kernel == Kernel::split_forward || step.kernel == Kernel::merge ||
      step.kernel == Kernel::bias_gradient)
    return false;
  // The other kernel fills its tile with the heads of a group.
  if (step.kernel == Kernel::forward && step.group.value() > 1 && problem.queries <= matrix::kWarpgroupRows)
    return false;
  return problem.tensors[kBias].offsets == nullptr &&
         std::ranges::all_of(std::array{kQ, kK, kV, kO, kDo, kDq, kDk, kDv},
                             [&](Port port) { return has_whole_vectors(problem, port); });
}

Config config_of(const Arguments& arguments, const DeviceFacts& facts) {
  const Problem& problem = arguments.problem;
  const bool is_forward = arguments.step.kernel == Kernel::forward;
  const Config two{.kernel = arguments.step.kernel,
                   .width = arguments.step.width,
                   .is_general = problem.has_dropout ||
                                 (is_forward ? arguments.scales_first() : arguments.adds_to_scores()),
                   .sums_dq = arguments.step.sums_dq};
  if (!is_forward || two.width > 64) return two;
  if (problem.queries <= kMostQueriesOfTwoBlocks) return {two.kernel, two.width, two.is_general, 2, 2};
  if (two.is_general) return two;
  const Config three{two.kernel, two.width, false, 3};
  const auto rows_of_block = [&](const Config& config) {
    const std::int64_t tiles = ceil_div(problem.queries, config.rows()) * problem.batch * problem.heads;
    return static_cast<double>(ceil_div(tiles, facts.multiprocessors) * config.rows());
  };
  return rows_of_block(three) < kThirdConsumerGain * rows_of_block(two) ? three : two;
}

// A causal mask without a window.
bool is_triangular(const Problem& problem) {
  const std::span masks(problem.masks.data(), problem.mask_count);
  return std::ranges::any_of(masks, [](const Mask& mask) { return mask.right < kUnbounded; }) &&
         std::ranges::all_of(masks, [&](const Mask& mask) { return mask.left <= -problem.keys / 2; });
}

}  // namespace

std::optional<Launch> plan_launch(const Arguments& arguments, const DeviceFacts& facts) {
  const Problem& problem = arguments.problem;
  if (facts.tensor_cores != TensorCores::hopper || !takes(problem, arguments.step)) return std::nullopt;
  const Config config = config_of(arguments, facts);
  for (int port = 0; port < kLoadedPorts; ++port) {
    const std::optional<matrix::TensorBox> box = box_of(problem, config, static_cast<Port>(port));
    if (box && !(box->fits_tma() && is_aligned(box->data))) return std::nullopt;
  }
  const int group = config.is_by_key() ? problem.heads / problem.key_heads : 1;
  const int matrices = problem.batch * problem.heads / group;
  const auto tiles =
      static_cast<int>(ceil_div(config.is_by_key() ? problem.keys : problem.queries, config.rows()));
  if (tiles > INT_MAX / 2 / matrices || config.shared_bytes() > facts.shared_bytes_per_block)
    return std::nullopt;
  const int blocks = facts.multiprocessors * config.blocks;
  const TileOrder order(matrices, tiles, is_triangular(problem), blocks);
  return Launch{config, order, std::min(order.shares(), blocks), tiles, group, FastDivmod(problem.heads)};
}

bool takes_part_in(const Problem& problem, const Plan& plan, const DeviceFacts& facts) {
  return std::ranges::any_of(plan.steps, [&](const Step& step) {
    return plan_launch(Arguments(problem, step, nullptr), facts).has_value();
  });
}

bool add_unordered_steps(const Problem& problem, Plan& plan, const DeviceFacts& facts) {
  const std::int64_t rows = std::int64_t{problem.batch} * problem.heads * rows_with_terms(problem.queries);
  if (!problem.is_backward || plan.steps[1].kernel != Kernel::key_value_gradients ||
      rows / matrix::kWarpgroupRows > INT_MAX)
    return false;
  plan.unordered_steps.assign(plan.steps.begin() + 1, plan.steps.end());
  plan.unordered_steps.front().sums_dq = true;
  plan.workspace_bytes += rows * plan.steps[1].width * std::int64_t{sizeof(float)};
  return steps_to_run(problem, plan, facts).front().sums_dq;
}

std::span<const Step> steps_to_run(const Problem& problem, const Plan& plan, const DeviceFacts& facts) {
  const bool is_unordered = !plan.unordered_steps.empty() &&
                            plan_launch(Arguments(problem, plan.unordered_steps.front(), nullptr), facts);
  return is_unordered ? plan.unordered_steps : plan.steps;
}

std::optional<matrix::TensorBox> box_of(const Problem& problem, const Config& config, Port port) {
  const Tensor& tensor = problem.tensors[port];
  if (!tensor.is_used || (port == kO && config.kernel != Kernel::query_gradient)) return std::nullopt;
  const auto unless_broadcast = [](int size, std::int64_t stride) { return stride == 0 ? 1 : size; };
  matrix::TensorBox box{
      .data = tensor.data,
      .type = problem.type,
      .swizzle_bytes = matrix::kPanelRowBytes,
      .sizes = {problem.width_of(port), port == kK || port == kV ? problem.keys : problem.queries,
                unless_broadcast(problem.heads_of(port), tensor.head_stride),
                unless_broadcast(problem.batch, tensor.batch_stride), 1},
      .strides = {1, tensor.row_stride, tensor.head_stride, tensor.batch_stride},
      .box = {kPanelColumns,
              port == config.kept_port(0) || port == config.kept_port(1) ? config.rows() : config.columns(),
              1, 1, 1}};
  if (port == kBias) {
    box.swizzle_bytes = 0;
    box.sizes[0] = problem.keys;
    box.sizes[1] = unless_broadcast(problem.queries, tensor.row_stride);
    box.box = {config.bias_pitch(), unless_broadcast(config.bias_rows(), tensor.row_stride), 1, 1, 1};
  }
  return box;
}

}  // namespace dnnshim::attention::hopper
