#include "ops/convolution/sliced/launch.h"

#include "ops/convolution/gpu.h"

namespace dnnshim::convolution::sliced {

Status launch(const Problem& problem, const Operands& operands, void* workspace, const cuda::Queue& queue) {
  const std::int64_t width = slice_width(problem);
  if (width == 0) return not_supported("the filter has no slices");
  for (std::int64_t first = 0; first < whole_width(problem); first += width) {
    const Slice slice = slice_at(problem, operands, first, width);
    DNNSHIM_TRY(run_on_gpu(choose_unsplit(slice.problem, queue.device.facts), slice.problem, slice.operands,
                           workspace, queue));
  }
  return {};
}

}  // namespace dnnshim::convolution::sliced
