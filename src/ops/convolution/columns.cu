#include "cuda/dispatch.cuh"
#include "ops/convolution/general/product.h"
#include "ops/convolution/gpu.h"

namespace dnnshim::convolution {
namespace {

using general::Product;
using general::Site;

constexpr int kThreads = 256;
constexpr int kTapsAtOnce = 32;
constexpr std::int64_t kMostBlocks = 1 << 20;

// The matrix is the gathered factor of the forward product, with a line for each of its terms.
// A block locates some taps, and each thread then copies them for one position.
template <class Bits>
__global__ void __launch_bounds__(kThreads)
    write_columns(const __grid_constant__ Product product, const Bits* image, Bits* columns) {
  __shared__ std::array<std::int64_t, 1 + kMaxAxes> taps[kTapsAtOnce];  // the offset, then the reach
  const std::int64_t positions = product.rows.size();
  const std::int64_t lines = product.terms.size();
  const std::int64_t across = ceil_div(positions, kThreads);
  for (std::int64_t tile = blockIdx.x; tile < across * ceil_div(lines, kTapsAtOnce); tile += gridDim.x) {
    const std::int64_t first_line = tile / across * kTapsAtOnce;
    const std::int64_t position = tile % across * kThreads + threadIdx.x;
    __syncthreads();
    if (threadIdx.x < kTapsAtOnce) {
      const Site tap = locate(product.terms, first_line + threadIdx.x);
      taps[threadIdx.x] = {static_cast<std::int64_t>(product.gathered_by_term.offset(tap.outer, tap.reach)),
                           tap.reach[0], tap.reach[1], tap.reach[2]};
    }
    __syncthreads();
    if (position >= positions) continue;
    const Site site = locate(product.rows, position);
    const std::uint64_t start = product.gathered_by_row.offset(site.outer, site.reach);
    const int count = static_cast<int>(std::min(lines - first_line, std::int64_t{kTapsAtOnce}));
#pragma unroll 4
    for (int t = 0; t < count; ++t) {
      bool is_inside = true;
#pragma unroll
      for (int a = 0; a < kMaxAxes; ++a)
        is_inside &= static_cast<std::uint64_t>(site.reach[a] + taps[t][1 + a]) < product.extent[a];
      columns[(first_line + t) * positions + position] = is_inside ? __ldg(image + (start + taps[t][0])) : 0;
    }
  }
}

}  // namespace

Status write_columns_on_gpu(const Problem& problem, const void* image, void* columns,
                            const cuda::Queue& queue) {
  Problem ungrouped = problem;
  ungrouped.groups = 1;
  Product product = general::product_of(ungrouped);
  product.terms.outers_are_inside = false;
  // Lines follow the filter's own order, so a flip reverses their reach.
  for (general::Run& taps : product.terms.axes) {
    if (problem.flips_filter) taps = {taps.count, 0, 1, (taps.count - 1) * taps.pace, -taps.pace};
  }
  const std::int64_t tiles =
      ceil_div(product.rows.size(), kThreads) * ceil_div(product.terms.size(), kTapsAtOnce);
  const int bytes = size_of(problem.type);
  cuda::KernelEntry* kernel = bytes == 2   ? cuda::entry<write_columns<std::uint16_t>>()
                              : bytes == 4 ? cuda::entry<write_columns<std::uint32_t>>()
                                           : cuda::entry<write_columns<std::uint64_t>>();
  return cuda::launch_with(kernel, {static_cast<int>(std::min(tiles, kMostBlocks)), kThreads}, queue, product,
                           image, columns);
}

}  // namespace dnnshim::convolution
