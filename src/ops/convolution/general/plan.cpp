#include "ops/convolution/general/plan.h"

#include <algorithm>
#include <numeric>

#include "core/tensor_view.h"
#include "ops/convolution/methods.h"

namespace dnnshim::convolution::general {
namespace {

// `outer` and `column` are dimensions of the tensor.
View view_of(const Problem& problem, const Strides& strides, int outer, int column,
             std::int64_t group_stride) {
  View view;
  view.outer = strides[outer];
  view.column = strides[column];
  view.group = group_stride;
  for (int a = 0; a < problem.axis_count; ++a) view.axes[a] = strides[2 + a];
  return view;
}

bool has_channels_inside(const Problem& problem, int tensor) {
  const Shape shape = problem.shape(tensor);
  const Strides& strides = problem.strides[tensor];
  for (int d = 2; d < shape.rank; ++d) {
    if (shape.dims[d] > 1 && strides[d] < strides[1]) return false;
  }
  return shape.dims[1] > 1;
}

}  // namespace

Gemm gemm_of(const Problem& problem) {
  const std::int64_t group_channels = problem.channels / problem.groups;
  const std::int64_t group_filters = problem.filters / problem.groups;
  const bool is_data = problem.direction == Direction::backward_data;
  const bool is_filter = problem.direction == Direction::backward_filter;
  Gemm gemm;
  gemm.groups = problem.groups;
  gemm.columns = is_data ? group_channels : group_filters;
  gemm.gathered_tensor = is_data ? kResult : kImage;
  gemm.plain_tensor = is_filter ? kResult : kFilter;

  GemmDimension positions{problem.batch};
  GemmDimension taps{is_data ? group_filters : group_channels};
  taps.outers_are_inside = taps.outers > 1 && has_channels_inside(problem, gemm.gathered_tensor);
  for (int a = 0; a < kMaxAxes; ++a) {
    const Axis& axis = problem.axes[a];
    gemm.extent[a] = static_cast<std::uint32_t>(is_data ? axis.result_size() : axis.size);
    if (is_data) {
      gemm.phases[a] = {axis, std::min(axis.stride, axis.size),
                        axis.stride / std::gcd(axis.stride, axis.dilation), problem.flips_filter};
      gemm.phases[a].select_phase(0, positions.axes[a], taps.axes[a]);
    } else {
      positions.axes[a] = {axis.result_size(), 0, 1, -axis.pad_before, axis.stride};
      taps.axes[a] = {axis.window, problem.flips_filter ? axis.window - 1 : 0, problem.flips_filter ? -1 : 1,
                      0, axis.dilation};
    }
  }
  gemm.rows = is_filter ? taps : positions;
  gemm.terms = is_filter ? positions : taps;

  const Strides& gathered = problem.strides[gemm.gathered_tensor];
  gemm.gathered_by_row = view_of(problem, gathered, is_filter ? 1 : 0, 1, gathered[1] * taps.outers);
  gemm.gathered_by_term = view_of(problem, gathered, is_filter ? 0 : 1, 1, 0);
  const Strides& plain = problem.strides[gemm.plain_tensor];
  const int outer = problem.direction == Direction::forward ? 1 : 0;
  gemm.plain = view_of(problem, plain, outer, 1 - outer, plain[is_filter ? 1 : 0] * group_filters);
  return gemm;
}

View output_view(const Problem& problem, const Strides& strides) {
  const int column = problem.output() == kFilter ? 0 : 1;
  return view_of(problem, strides, 1 - column, column, 0);
}

Plan make_plan(const Problem& problem) {
  Plan plan{gemm_of(problem)};
  const Gemm& gemm = plan.gemm;
  plan.tile_columns = gemm.columns <= kTileColumns.front() ? kTileColumns.front() : kTileColumns.back();
  plan.row_tiles = ceil_div(gemm.rows.size(), kTileRows);
  plan.column_tiles = ceil_div(gemm.columns, plan.tile_columns);
  if (problem.direction == Direction::backward_filter) {
    plan.gathers_along_terms = !gemm.rows.outers_are_inside;
    plan.reads_along_terms = !has_channels_inside(problem, kResult);
  } else {
    plan.gathers_along_terms = gemm.terms.outers_are_inside;
    plan.reads_along_terms =
        problem.direction == Direction::forward || !has_channels_inside(problem, kFilter);
    plan.stores_along_columns = has_channels_inside(problem, problem.output());
  }
  return plan;
}

Demand demand(const Problem&, const DeviceFacts&) { return 0; }

}  // namespace dnnshim::convolution::general

namespace dnnshim::convolution::general_split {
namespace {

constexpr std::int64_t kBlocksPerMultiprocessor = 4;  // for a filter gradient; others gain less from a split

// The fewest terms in a split. A block takes about as long for them as the second launch does.
constexpr std::int64_t kFewestTerms = 64;

// The most workspace that it takes: 255 whole tiles, which keep a GPU busy. So the method also serves callers
// with little to spare.
constexpr std::size_t kRoom = kModestWorkspace - kWorkspaceAlignment;

std::size_t split_bytes(const Problem& problem) {
  return problem.shape(problem.output()).elements() *
         std::max(size_of(problem.type), size_of(ElementType::f32));
}

}  // namespace

general::Plan make_plan(const Problem& problem, const DeviceFacts& facts) {
  general::Plan plan = general::make_plan(problem);
  const std::int64_t terms = plan.gemm.terms.size();
  const bool is_filter = problem.output() == kFilter;
  const std::int64_t wanted =
      std::min((is_filter ? kBlocksPerMultiprocessor : 2) * facts.multiprocessors / plan.blocks(),
               static_cast<std::int64_t>(kRoom / split_bytes(problem)));
  const std::int64_t each = ceil_div(terms, std::max<std::int64_t>(wanted, 1));
  plan.split_terms = round_up(std::max<std::int64_t>(each, 1),
                              each > general::kChunkTerms ? general::kChunkTerms : kFewestTerms);
  plan.k_splits = static_cast<int>(ceil_div(terms, plan.split_terms));
  return plan;
}

Demand demand(const Problem& problem, const DeviceFacts& facts) {
  const general::Plan plan = make_plan(problem, facts);
  const bool gains = plan.k_splits > 1 && plan.gemm.terms.size() > 2 * kFewestTerms;
  return gains ? Demand(plan.k_splits * split_bytes(problem)) : std::nullopt;
}

Strides split_strides(const Problem& problem, const general::Plan& plan) {
  if (problem.output() != kFilter)
    return packed_strides(problem.shape(problem.output()), plan.stores_along_columns);
  const general::GemmDimension& rows = plan.gemm.rows;
  Strides strides{rows.size()};
  std::int64_t stride = rows.outers_are_inside ? rows.outers : 1;
  for (int a = problem.axis_count - 1; a >= 0; --a) {
    strides[2 + a] = stride;
    stride *= rows.axes[a].count;
  }
  strides[1] = rows.outers_are_inside ? 1 : stride;
  return strides;
}

}  // namespace dnnshim::convolution::general_split
