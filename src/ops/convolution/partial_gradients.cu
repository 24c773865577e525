#include <algorithm>

#include "cuda/dispatch.cuh"
#include "cuda/reduce.cuh"
#include "ops/convolution/epilogue.cuh"
#include "ops/convolution/partial_gradients.h"

namespace dnnshim::convolution {
namespace {

constexpr int kThreads = 256;
constexpr int kLoadsInFlight = 8;
constexpr int kRank = 2 + kMaxAxes;

struct Dimension {
  Count size;
  int source_stride = 0;
  std::int64_t target_stride = 0;
};

// Parts lie in a workspace, so an int counts the elements of one.
struct Addition {
  std::array<Dimension, kRank> dimensions;  // innermost in the parts first
  int elements;
  int parts;
  int width_shift;  // a block has 2^this elements, and its threads that share one take the parts in turn
  std::int64_t part_stride;
  std::int64_t first_target;
  const void* sums;
  void* output;
  Epilogue epilogue;
};

template <class T>
__global__ void __launch_bounds__(kThreads) add_parts(const __grid_constant__ Addition addition) {
  using Real = cuda::RealFor<T>;
  __shared__ Real of_thread[kThreads];
  const int width = 1 << addition.width_shift;
  const int turns = kThreads >> addition.width_shift;
  const int turn = threadIdx.x >> addition.width_shift;
  int rest = blockIdx.x * width + (threadIdx.x & (width - 1));
  const bool exists = rest < addition.elements;
  const Real* source = static_cast<const Real*>(addition.sums);
  std::int64_t target = addition.first_target;
#pragma unroll
  for (const Dimension& dimension : addition.dimensions) {
    const Count::Split split = dimension.size.split(rest);
    source += split.remainder * dimension.source_stride;
    target += split.remainder * dimension.target_stride;
    rest = split.quotient;
  }

  Real sum = 0;
  for (int first = turn; first < addition.parts; first += kLoadsInFlight * turns) {
    Real terms[kLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const int part = first + i * turns;
      terms[i] = part < addition.parts ? source[part * addition.part_stride] : 0;
    }
    sum += cuda::reduce_tree<kLoadsInFlight>(cuda::Add{}, [&](int i) { return terms[i]; });
  }
  if (turns > 1) {
    of_thread[threadIdx.x] = sum;
    __syncthreads();
    if (turn != 0) return;
    for (int other = 1; other < turns; ++other) sum += of_thread[threadIdx.x + other * width];
  }
  if (exists) static_cast<T*>(addition.output)[target] = addition.epilogue.finish<T>(sum, target, 0);
}

}  // namespace

Status add_partial_gradients(const Problem& problem, const Operands& operands,
                             const PartialGradients& partials, const cuda::Queue& queue) {
  const Shape shape = problem.shape(kFilter);
  Addition addition{.elements = static_cast<int>(shape.elements()),
                    .parts = partials.parts,
                    .width_shift = 8,
                    .part_stride = partials.part_stride,
                    .first_target = 0,
                    .sums = partials.sums,
                    .output = operands.output,
                    .epilogue = {problem, operands}};
  for (int d = 0; d < shape.rank; ++d) {
    const bool is_reversed = d >= 2 && problem.flips_filter;
    const std::int64_t stride = problem.strides[kFilter][d];
    addition.dimensions[d] = {Count(static_cast<int>(shape.dims[d])), static_cast<int>(partials.strides[d]),
                              is_reversed ? -stride : stride};
    if (is_reversed) addition.first_target += (shape.dims[d] - 1) * stride;
  }
  std::ranges::sort(addition.dimensions, {}, &Dimension::source_stride);

  // Narrower blocks, down to one sector, while a thread has several rounds of loads and the GPU has room.
  const int room = 8 * queue.device.facts.multiprocessors;
  const auto blocks = [&] {
    return static_cast<int>(ceil_div(addition.elements, 1 << addition.width_shift));
  };
  while (addition.width_shift > 3 && blocks() < room &&
         (kThreads >> addition.width_shift) * kLoadsInFlight < partials.parts)
    --addition.width_shift;
  cuda::KernelEntry* kernel =
      cuda::with_floating_type(problem.type, []<class T>(T) { return cuda::entry<add_parts<T>>(); });
  return cuda::launch_with(kernel, {blocks(), kThreads}, queue, addition);
}

}  // namespace dnnshim::convolution
