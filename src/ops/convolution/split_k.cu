#include <algorithm>

#include "cuda/dispatch.cuh"
#include "cuda/reduce.cuh"
#include "ops/convolution/epilogue.cuh"
#include "ops/convolution/split_k.h"

namespace dnnshim::convolution {
namespace {

constexpr int kThreads = 256;
constexpr int kLoadsInFlight = 8;
constexpr int kVector = 4;  // of floats
constexpr int kRank = 2 + kMaxAxes;
constexpr int kTileElements = kThreads * kLoadsInFlight;
constexpr int kMostTileRows = 128;

struct Dimension {
  FastDivmod size;
  int source_stride = 0;
  std::int64_t target_stride = 0;
  int channel_stride = 0;  // 1 for the dimension that a bias runs along
};

// The partials lie in a workspace, so an int can index one split.
struct ReduceCall {
  std::array<Dimension, kRank> dimensions{};
  int rank = 0;
  int elements;
  int k_splits;
  int width_shift;  // a block has 2^this vectors of output; the threads that share one divide the splits
  std::int64_t split_stride;
  std::int64_t first_target;
  const void* sums;
  void* output;
  Epilogue epilogue;
};

struct Place {
  int source = 0;
  std::int64_t target = 0;
  int channel = 0;
};

// The place of the element with this index, counted over the dimensions from kFirst on.
template <int kFirst>
__device__ __forceinline__ Place locate(const ReduceCall& call, int index) {
  Place place{.target = call.first_target};
#pragma unroll
  for (int d = kFirst; d < kRank && d < call.rank; ++d) {
    const Dimension& dimension = call.dimensions[d];
    const FastDivmod::Result digit = dimension.size.divmod(index);
    place.source += digit.remainder * dimension.source_stride;
    place.target += digit.remainder * dimension.target_stride;
    place.channel += digit.remainder * dimension.channel_stride;
    index = digit.quotient;
  }
  return place;
}

// A thread reduces kLength neighbouring elements.
template <class T, int kLength>
__global__ void __launch_bounds__(kThreads) reduce_splits(const __grid_constant__ ReduceCall call) {
  using Real = cuda::RealFor<T>;
  struct alignas(kLength * sizeof(Real)) Vector {
    Real values[kLength];
  };
  __shared__ Vector of_thread[kThreads];
  const int width = 1 << call.width_shift;
  const int group_size = kThreads >> call.width_shift;
  const int rank = threadIdx.x >> call.width_shift;
  const int first = (blockIdx.x * width + (threadIdx.x & (width - 1))) * kLength;
  const bool exists = first < call.elements;
  Place place = locate<0>(call, exists ? first : 0);
  const Real* source = static_cast<const Real*>(call.sums) + rank * call.split_stride + place.source;

  Vector sum{};
  for (int split = rank; split < call.k_splits;) {
    Vector terms[kLoadsInFlight] = {};
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i, split += group_size, source += group_size * call.split_stride) {
      if (split < call.k_splits) terms[i] = *reinterpret_cast<const Vector*>(source);
    }
#pragma unroll
    for (int k = 0; k < kLength; ++k)
      sum.values[k] +=
          cuda::reduce_tree<kLoadsInFlight>(cuda::Add{}, [&](int i) { return terms[i].values[k]; });
  }
  if (group_size > 1) {
    of_thread[threadIdx.x] = sum;
    __syncthreads();
    if (rank != 0) return;
    for (int other = 1; other < group_size; ++other) {
      const Vector theirs = of_thread[threadIdx.x + other * width];
#pragma unroll
      for (int k = 0; k < kLength; ++k) sum.values[k] += theirs.values[k];
    }
  }
  if (!exists) return;
#pragma unroll
  for (int k = 0; k < kLength; ++k) {
    static_cast<T*>(call.output)[place.target] =
        call.epilogue.finish<T>(sum.values[k], place.target, place.channel);
    place.target += call.dimensions[0].target_stride;
    place.channel += call.dimensions[0].channel_stride;
  }
}

// For a few splits whose second dimension is the output's first, as the taps are in NCHW. Scattered stores
// would take several times as long. A block takes all of that dimension, and 2^width_shift of the first.
template <class T>
__global__ void __launch_bounds__(kThreads)
    reduce_transposing(const __grid_constant__ ReduceCall call, FastDivmod bands) {
  using Real = cuda::RealFor<T>;
  __shared__ Real tile[kTileElements + kMostTileRows];
  const Dimension& columns = call.dimensions[0];
  const Dimension& rows = call.dimensions[1];
  const auto [outer, band] = bands.divmod(static_cast<int>(blockIdx.x));
  const Place corner = locate<2>(call, outer);
  const int first_column = band << call.width_shift;
  const int width = 1 << call.width_shift;
  const int rest = columns.size.value() - first_column;

  const int own_column = static_cast<int>(threadIdx.x) & (width - 1);
  const auto row_of = [&](int item) {
    return (static_cast<int>(threadIdx.x) + item * kThreads) >> call.width_shift;
  };
  const Real* source = static_cast<const Real*>(call.sums) + corner.source + first_column + own_column;
  Real sums[kLoadsInFlight] = {};
#pragma unroll 2
  for (int split = 0; split < call.k_splits; ++split, source += call.split_stride) {
#pragma unroll
    for (int item = 0; item < kLoadsInFlight; ++item)
      sums[item] += own_column < rest && row_of(item) < rows.size.value()
                        ? source[row_of(item) * rows.source_stride]
                        : 0;
  }
#pragma unroll
  for (int item = 0; item < kLoadsInFlight; ++item)
    tile[row_of(item) * (width + 1) + own_column] = sums[item];
  __syncthreads();

  for (int index = static_cast<int>(threadIdx.x); index < min(width, rest) * rows.size.value();
       index += kThreads) {
    const auto [column, row] = rows.size.divmod(index);
    const std::int64_t target =
        corner.target + (first_column + column) * columns.target_stride + row * rows.target_stride;
    static_cast<T*>(call.output)[target] =
        call.epilogue.finish<T>(tile[row * (width + 1) + column], target, 0);
  }
}

// Sorted by their stride in the partials, and merged where both tensors are contiguous.
void find_dimensions(const Problem& problem, const SplitKPartials& partials, ReduceCall& call) {
  const Shape shape = problem.shape(problem.output());
  std::array<Dimension, kRank> all{};
  for (int d = 0; d < shape.rank; ++d) {
    const bool is_reversed = d >= 2 && problem.flips_filter && problem.output() == kFilter;
    const std::int64_t stride = problem.strides[problem.output()][d];
    all[d] = {FastDivmod(static_cast<int>(shape.dims[d])), static_cast<int>(partials.strides[d]),
              is_reversed ? -stride : stride, d == 1 && call.epilogue.bias != nullptr ? 1 : 0};
    if (is_reversed) call.first_target += (shape.dims[d] - 1) * stride;
  }
  std::ranges::sort(all, {}, &Dimension::source_stride);
  for (const Dimension& next : all) {
    if (next.size.value() == 1) continue;
    Dimension& last = call.dimensions[std::max(call.rank - 1, 0)];
    const std::int64_t size = last.size.value();
    if (call.rank > 0 && next.source_stride == size * last.source_stride &&
        next.target_stride == size * last.target_stride &&
        next.channel_stride == size * last.channel_stride) {
      last.size = FastDivmod(last.size.value() * next.size.value());
    } else {
      call.dimensions[call.rank++] = next;
    }
  }
}

bool has_whole_vectors(const ReduceCall& call) {
  std::int64_t elements = call.dimensions[0].size.value() | call.split_stride;
  for (int d = 1; d < call.rank; ++d) elements |= call.dimensions[d].source_stride;
  return call.dimensions[0].source_stride == 1 && elements % kVector == 0 &&
         reinterpret_cast<std::uintptr_t>(call.sums) % (kVector * sizeof(float)) == 0;
}

bool transposes(const ReduceCall& call) {
  const Dimension& rows = call.dimensions[1];
  return call.k_splits < kLoadsInFlight && call.rank > 1 && call.dimensions[0].source_stride == 1 &&
         std::abs(rows.target_stride) == 1 && rows.size.value() <= kMostTileRows &&
         call.epilogue.bias == nullptr;
}

Status launch_transposing(ElementType type, ReduceCall call, const cuda::Queue& queue) {
  const int columns = call.dimensions[0].size.value();
  const int rows = call.dimensions[1].size.value();
  while (rows << call.width_shift > kTileElements) --call.width_shift;
  const FastDivmod bands(static_cast<int>(ceil_div(columns, 1 << call.width_shift)));
  cuda::KernelEntry* kernel =
      cuda::with_floating_type(type, []<class T>(T) { return cuda::entry<reduce_transposing<T>>(); });
  return cuda::launch_with(kernel, {call.elements / columns / rows * bands.value(), kThreads}, queue, call,
                           bands);
}

}  // namespace

Status reduce_split_k(const Problem& problem, const Operands& operands, const SplitKPartials& partials,
                      const cuda::Queue& queue) {
  ReduceCall call{.elements = static_cast<int>(problem.shape(problem.output()).elements()),
                  .k_splits = partials.k_splits,
                  .width_shift = 8,
                  .split_stride = partials.split_stride,
                  .first_target = 0,
                  .sums = partials.sums,
                  .output = operands.output,
                  .epilogue = {problem, operands}};
  find_dimensions(problem, partials, call);
  if (transposes(call)) return launch_transposing(problem.type, call, queue);
  // Vector loads scatter a warp's stores more, which costs more than it saves if the splits are few.
  const bool gains = call.dimensions[0].target_stride == 1 || partials.k_splits >= kLoadsInFlight;
  const int length = problem.type != ElementType::f64 && gains && has_whole_vectors(call) ? kVector : 1;

  // Give a block fewer outputs, down to one sector, while a thread has several rounds of loads and the GPU
  // has room.
  const int room = 4 * queue.device.facts.multiprocessors;
  const auto blocks = [&] { return static_cast<int>(ceil_div(call.elements, length << call.width_shift)); };
  while (call.width_shift > 3 && blocks() < room &&
         (kThreads >> call.width_shift) * kLoadsInFlight < partials.k_splits)
    --call.width_shift;
  cuda::KernelEntry* kernel = cuda::with_floating_type(problem.type, [length]<class T>(T) {
    constexpr int kLongest = std::is_same_v<T, double> ? 1 : kVector;
    return length == 1 ? cuda::entry<reduce_splits<T, 1>>() : cuda::entry<reduce_splits<T, kLongest>>();
  });
  return cuda::launch_with(kernel, {blocks(), kThreads}, queue, call);
}

}  // namespace dnnshim::convolution
