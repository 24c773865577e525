#pragma once

#include "ops/pooling/kernels/argmax.cuh"
#include "ops/pooling/kernels/taps.cuh"

// The gradient of maxima in any layout. A block finds the argmax (the *mark*) of each window that touches its
// tile of dx. Each input then adds up dy of the windows that marked it, so no atomics are needed.
namespace dnnshim::pooling {

template <class T, int N>
__global__ void __launch_bounds__(kThreads) mark_and_collect(IndexSpace all_tiles, KernelCall call) {
  using Real = cuda::RealFor<T>;
  using Marks = typename ArgMax<T, N>::Marks;
  const Plan& plan = call.plan;
  const Problem& problem = plan.problem;
  const Tiles& tiles = plan.tiles;
  auto* marks = reinterpret_cast<Marks*>(cuda::dynamic_shared<char>() + tiles.marks_at);
  auto* gradients = reinterpret_cast<T*>(cuda::dynamic_shared<char>() + tiles.dy_at);

  Coordinate origin = all_tiles.coordinate(blockIdx.x);
  origin.n *= tiles.size.batch;
  origin.c *= tiles.size.channels * N;
  for (int a = 0; a < kSpatialAxes; ++a) origin.at[a] *= tiles.size.extent[a];
  const Point first_window = plan.windows_over(origin.at).first;

  // Turns a coordinate in the tile into one in the tensor. False if it lies outside.
  const auto place = [&](Coordinate& coord, const Point& corner, const Point& extent) {
    bool is_inside = coord.n < problem.batch - origin.n && coord.c * N < problem.channels - origin.c;
    for (int a = 0; a < kSpatialAxes; ++a) is_inside &= coord.at[a] < extent[a] - corner[a];
    if (is_inside) {
      coord = {origin.n + coord.n,
               origin.c + coord.c * N,
               {corner[0] + coord.at[0], corner[1] + coord.at[1], corner[2] + coord.at[2]}};
    }
    return is_inside;
  };

  constexpr ThreadGroups kSingleThreads = ThreadGroups(kThreads, 1, true);
  const ThreadGroups groups = N == 1 ? plan.groups : kSingleThreads;
  const int rank = groups.rank(threadIdx.x);
#pragma unroll 1
  for (int first = 0; first < tiles.windows.size(); first += groups.count()) {
    const int index = first + groups.group(threadIdx.x);
    Coordinate coord = tiles.windows.coordinate(index);
    const bool exists = index < tiles.windows.size() && place(coord, first_window, problem.output().extent);
    ArgMax<T, N> search(call.weakest.as<Real>());
    if (exists) {
      const T* dy = static_cast<const T*>(call.operands.dy) + problem.y.offset(coord);
      if (rank == 0) cuda::copy_to_shared<N>(gradients + index * N, dy);
      search_window<T, N>(call, coord, rank, search);
    }
    // Groups of several threads cover all windows in one iteration, so their shared memory is not reused
    // without a barrier.
    if constexpr (N == 1) reduce_argmax(groups, search);
    if (exists && rank == 0) marks[index] = search.marks;
  }
  cuda::wait_for_copies();
  __syncthreads();

#pragma unroll 1
  for (int index = threadIdx.x; index < tiles.inputs.size(); index += kThreads) {
    Coordinate coord = tiles.inputs.coordinate(index);
    int base = coord.n * tiles.step_n + coord.c * tiles.step_c;
    for (int a = 0; a < kSpatialAxes; ++a) base -= first_window[a] * tiles.steps[a];
    if (!place(coord, origin.at, problem.input().extent)) continue;
    const Region windows = plan.windows_over(coord.at);
    const auto place_in = [&](int a, int window) {
      return coord.at[a] - problem.axes[a].first_input(window);
    };
    Real sums[N] = {};
#pragma unroll 1
    for (int d = windows.first[0]; d < windows.end[0]; ++d) {
#pragma unroll 1
      for (int h = windows.first[1]; h < windows.end[1]; ++h) {
        const int row_tap = place_in(0, d) * plan.loop.slice_taps + place_in(1, h) * plan.loop.row_taps;
        const int row = base + d * tiles.steps[0] + h * tiles.steps[1];
#pragma unroll 1
        for (int w = windows.first[2]; w < windows.end[2]; ++w) {
          const int window = row + w * tiles.steps[2];
          const Marks won = marks[window];
          ArgMax<T, N>::collect(won, row_tap + place_in(2, w), cuda::load<N>(gradients + window * N), sums);
        }
      }
    }
    cuda::store_blended<N>(static_cast<T*>(call.operands.result) + problem.dx.offset(coord), sums,
                           call.blend);
  }
}

// For marks that do not fit in shared memory at once. In each round a thread searches one window, and every
// input then scans the round's winners for itself.
template <class T>
__global__ void __launch_bounds__(kThreads) mark_in_rounds(IndexSpace all_tiles, KernelCall call) {
  using Real = cuda::RealFor<T>;
  __shared__ std::int64_t winners[kThreads];
  __shared__ Real gradients[kThreads];
  const Plan& plan = call.plan;
  const Problem& problem = plan.problem;
  const ImageSize input = problem.input();
  Coordinate own = all_tiles.coordinate(blockIdx.x);
  const Point within = plan.tiles.inputs.coordinate(threadIdx.x).at;
  bool is_inside = threadIdx.x < plan.tiles.inputs.size();
  Region windows;
  for (int a = 0; a < kSpatialAxes; ++a) {
    const int origin = own.at[a] * plan.tiles.size.extent[a];
    const int length = min(plan.tiles.size.extent[a], input.extent[a] - origin);
    windows.first[a] = problem.axes[a].first_window(origin);
    windows.end[a] = problem.axes[a].end_window(origin + length - 1);
    is_inside &= within[a] < length;
    own.at[a] = origin + min(within[a], length - 1);
  }

  const ImageSize round_of{1, 1, {windows.length(0), windows.length(1), windows.length(2)}};
  Real sum = 0;
#pragma unroll 1
  for (std::int64_t first = 0; first < round_of.elements(); first += kThreads) {
    winners[threadIdx.x] = -1;
    if (first + threadIdx.x < round_of.elements()) {
      Coordinate coord = own.moved_to(round_of.point_at(first + threadIdx.x));
      for (int a = 0; a < kSpatialAxes; ++a) coord.at[a] += windows.first[a];
      ArgMax<T, 1> search(call.weakest.as<Real>());
      search_window<T, 1>(call, coord, 0, search);
      if (const int tap = search.marks.unit[0]; tap >= 0) {
        const Point corner = inputs_of(problem.axes, coord.at).first;
        const int in_slice = tap % plan.loop.slice_taps;
        winners[threadIdx.x] = input.place_in_plane({corner[0] + tap / plan.loop.slice_taps,
                                                     corner[1] + in_slice / plan.loop.row_taps,
                                                     corner[2] + in_slice % plan.loop.row_taps});
        gradients[threadIdx.x] =
            cuda::widened(static_cast<const T*>(call.operands.dy)[problem.y.offset(coord)]);
      }
    }
    __syncthreads();
#pragma unroll 4
    for (int i = 0; i < kThreads; ++i) {
      if (winners[i] == input.place_in_plane(own.at)) sum += gradients[i];
    }
    __syncthreads();
  }
  if (is_inside)
    cuda::store_blended<1>(static_cast<T*>(call.operands.result) + problem.dx.offset(own), &sum, call.blend);
}

}  // namespace dnnshim::pooling
