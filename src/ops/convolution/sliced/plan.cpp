#include "ops/convolution/sliced/plan.h"

#include "core/gpu_sizes.h"
#include "core/integer_math.h"
#include "ops/convolution/methods.h"

namespace dnnshim::convolution::sliced {
namespace {

bool cuts_channels(const Problem& problem) { return problem.direction == Direction::backward_data; }

Problem narrowed(Problem problem, std::int64_t width) {
  (cuts_channels(problem) ? problem.channels : problem.filters) = width;
  return problem;
}

}  // namespace

std::int64_t whole_width(const Problem& problem) {
  return cuts_channels(problem) ? problem.channels : problem.filters;
}

std::int64_t slice_width(const Problem& problem, std::int64_t most_elements) {
  constexpr std::int64_t kTileWidth = 128;
  const std::int64_t most = most_elements / (problem.shape(kFilter).elements() / whole_width(problem));
  if (problem.groups > 1 || most >= whole_width(problem)) return 0;
  // Whole vectors keep each slice as aligned as the first.
  const std::int64_t unit = most >= kTileWidth ? kTileWidth : kVectorBytes / size_of(problem.type);
  return most < unit ? 0 : round_up(even_piece(whole_width(problem), most / unit * unit), unit);
}

Slice slice_at(const Problem& problem, const Operands& operands, std::int64_t first, std::int64_t width) {
  const auto advance = [&](const void*& data, std::int64_t stride) {
    if (data != nullptr) data = static_cast<const std::byte*>(data) + first * stride * size_of(problem.type);
  };
  const int filter_dim = cuts_channels(problem) ? 1 : 0;
  const int image = cuts_channels(problem) ? kImage : kResult;
  Slice slice{narrowed(problem, std::min(width, whole_width(problem) - first)), operands};
  advance(slice.operands.tensors[kFilter], problem.strides[kFilter][filter_dim]);
  advance(slice.operands.tensors[image], problem.strides[image][1]);
  advance(slice.operands.prior.data, operands.prior.strides[problem.output() == kFilter ? 0 : 1]);
  advance(slice.operands.bias.data, operands.bias.strides[1]);
  slice.operands.output = const_cast<void*>(slice.operands.tensors[problem.output()]);
  return slice;
}

Demand demand(const Problem& problem, const DeviceFacts& facts) {
  const std::int64_t width = allows_tensor_cores(problem, facts) ? slice_width(problem) : 0;
  if (width == 0) return std::nullopt;
  const Choice first = choose_unsplit(narrowed(problem, width), facts);
  const Choice last = choose_unsplit(narrowed(problem, (whole_width(problem) - 1) % width + 1), facts);
  if (!methods()[first.method].has_tensor_cores()) return std::nullopt;
  // A choice allows for a workspace that is not aligned, and this one will be.
  return std::max({first.workspace, last.workspace, kWorkspaceAlignment}) - kWorkspaceAlignment;
}

}  // namespace dnnshim::convolution::sliced
