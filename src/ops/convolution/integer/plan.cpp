#include "ops/convolution/integer/plan.h"

namespace dnnshim::convolution::integer {
namespace {

bool has_pieces_of(int bytes, const Problem& problem, int tensor, const void* data) {
  const Shape shape = problem.shape(tensor);
  for (int d = 0; d < shape.rank; ++d) {
    const std::int64_t stride = problem.strides[tensor][d];
    if (d == 1 ? stride != 1 : shape.dims[d] > 1 && stride % bytes != 0) return false;
  }
  return problem.channels / problem.groups % bytes == 0 && is_aligned(data, bytes);
}

}  // namespace

Plan make_plan(const Problem& problem, const void* image, const void* filter) {
  const std::int64_t filters = problem.filters / problem.groups;
  Plan plan;
  plan.tile_columns = round_up(filters, 128) == round_up(filters, 64) ? 128 : 64;
  for (const int bytes : kLoadWidths) {
    if (has_pieces_of(bytes, problem, kImage, image) && has_pieces_of(bytes, problem, kFilter, filter))
      plan.load_bytes = bytes;
  }
  plan.depth = static_cast<int>(problem.shape(kFilter).elements() / problem.filters);
  plan.rows = problem.shape(kResult).elements() / problem.filters;
  plan.column_tiles = ceil_div(filters, plan.tile_columns);
  plan.tiles = ceil_div(plan.rows, kTileRows) * plan.column_tiles * problem.groups;
  plan.channels = FastDivmod(static_cast<int>(problem.channels / problem.groups));
  for (int a = 0; a < kMaxAxes; ++a) plan.windows[a] = FastDivmod(static_cast<int>(problem.axes[a].window));
  return plan;
}

Demand demand(const Problem& problem, const DeviceFacts&) {
  return problem.type == ElementType::int8 ? Demand(0) : std::nullopt;
}

}  // namespace dnnshim::convolution::integer
