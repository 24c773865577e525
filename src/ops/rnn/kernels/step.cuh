#pragma once

#include "core/integer_math.h"
#include "cuda/cluster_barrier.cuh"
#include "cuda/dependent_launch.cuh"
#include "ops/rnn/kernels/tile.cuh"
#include "ops/rnn/kernels/units.cuh"

// One step of both directions: the recurrent product, fused with the cell. The blocks of a cluster share the
// depth of a tile, and each then finishes some of its sequences.
namespace dnnshim::rnn {

template <class T>
struct StepParams {
  Step<T> step;
  FastDivmod cluster_blocks;
  FastDivmod across;
  FastDivmod block_rows;
  int block_depth;
};

template <class T, bool kMma>
class StepBlock {
  using Real = cuda::RealFor<T>;

 public:
  static constexpr int kSide = kWarpColumns;
  using Shape = Tile<T, kMma, kSide, 1, 1, Stepping::kSplits>;

  __device__ __forceinline__ explicit StepBlock(const StepParams<T>& params)
      : params_(params), step_(params.step), layer_(step_.layer) {
    const auto [tile, rank] = params.cluster_blocks.divmod(static_cast<int>(blockIdx.x));
    const auto [rest, across] = params.across.divmod(tile);
    rank_ = rank;
    first_column_ = across * kSide;
    direction_ = layer_.directions == 1 ? 0 : rest % 2;
    first_sequence_ = std::int64_t{layer_.directions == 1 ? rest : rest / 2} * kSide;
  }

  __device__ __forceinline__ void run() {
    if (threadIdx.x == 0 && is_cluster()) cuda::init_cluster_barrier(barrier(), 1);
    prefetch_gates();
    cuda::wait_for_previous_kernel();
    cuda::start_dependent_kernel();
    Shape tile;
    multiply(tile);
    share_sums(tile);
    if (step_.slots() == 1) return finish_units<1>();
    finish_units<kSlots>();
  }

 private:
  static constexpr int kPitch = partial_pitch(kSide);
  static_assert(sizeof(Real) * Stepping::kSplits * kSide * kPitch <= Shape::kSharedBytes);

  __device__ bool is_cluster() const { return params_.cluster_blocks.value() > 1; }
  __device__ int rows() const { return params_.block_rows.value(); }

  static __device__ cuda::ClusterBarrier* barrier() {
    return reinterpret_cast<cuda::ClusterBarrier*>(cuda::dynamic_shared<char>() + Shape::kSharedBytes);
  }

  // The sums take the place of the stages.
  __device__ Real* partial_sums(int source, int row, int column) const {
    return cuda::dynamic_shared<Real>() + (source * rows() + row) * kPitch + column;
  }

  template <int kUnitSlots, class Visit>
  __device__ __forceinline__ void for_each_unit(Visit visit) const {
    constexpr int kUnits = kSide / kUnitSlots;
#pragma unroll 1
    for (auto k = static_cast<int>(threadIdx.x); k < rows() * kUnits; k += Shape::kThreads) {
      const std::int64_t sequence = first_sequence_ + rank_ * rows() + k / kUnits;
      const int unit = first_column_ / kUnitSlots + k % kUnits;
      if (sequence < layer_.sequences.batch && unit < step_.units.stride)
        visit(k / kUnits, k % kUnits * kUnitSlots, sequence, unit);
    }
  }

  // They were written long ago, and may have left L2.
  __device__ __forceinline__ void prefetch_gates() const {
    const auto prefetch = [&](int, int, std::int64_t sequence, int unit) {
      cuda::prefetch(
          slots_at(layer_.gates.row(direction_, layer_.row(direction_, step_.turn, sequence)), unit));
    };
    if (step_.slots() > 1) for_each_unit<kSlots>(prefetch);
    if (step_.phase == Phase::cell_gradient && layer_.cell >= Cell::lstm) for_each_unit<1>(prefetch);
  }

  __device__ __forceinline__ void multiply(Shape& tile) const {
    const int start = ::min(rank_ * params_.block_depth, step_.depth);
    const int turn = step_.turn + step_.a_lead;
    const std::int64_t sequences =
        turn < layer_.sequences.steps ? layer_.sequences.batch - first_sequence_ : 0;
    tile.multiply(
        [&](int i) {
          return i < sequences
                     ? step_.a.row(direction_, layer_.row(direction_, turn, first_sequence_ + i)) + start
                     : nullptr;
        },
        [&](int j) {
          return first_column_ + j < step_.columns() ? step_.b.row(direction_, first_column_ + j) + start
                                                     : nullptr;
        },
        ::min(params_.block_depth, step_.depth - start), sequences);
  }

  __device__ __forceinline__ void share_sums(const Shape& tile) const {
    if (!is_cluster()) {
      tile.for_each_pair([&](int i, int j, const Real* sums) {
        cuda::store(partial_sums(Shape::split(), i, j), cuda::narrow<Real, 2>(sums));
      });
      return __syncthreads();
    }
    cuda::sync_cluster();
    if (threadIdx.x == 0) cuda::arrive_expecting(barrier(), Stepping::kSplits * kSide * kSide * sizeof(Real));
    tile.for_each_pair([&](int i, int j, const Real* sums) {
      const auto [block, row] = params_.block_rows.divmod(i);
      cuda::store_to_block(block, partial_sums(rank_ * Stepping::kSplits + Shape::split(), row, j),
                           cuda::narrow<Real, 2>(sums), barrier());
    });
    cuda::wait_for_stores(barrier(), 0);
  }

  template <int kUnitSlots>
  __device__ __forceinline__ void finish_units() const {
    for_each_unit<kUnitSlots>([&](int row, int column, std::int64_t sequence, int unit) {
      Slots<Real> sums{};
#pragma unroll 1
      for (int block = 0; block < params_.cluster_blocks.value(); ++block) {
#pragma unroll
        for (int split = 0; split < Stepping::kSplits; ++split) {
          Real* const first = partial_sums(block * Stepping::kSplits + split, row, column);
          const Slots<Real> part = kUnitSlots == 1 ? Slots<Real>{{*first}} : *slots_at(first, 0);
#pragma unroll
          for (int slot = 0; slot < kUnitSlots; ++slot) sums.of[slot] += part.of[slot];
        }
      }
      const Unit<T, kMma> cell(step_, direction_, sequence, unit);
      kUnitSlots == 1 ? cell.finish(sums.of[0]) : cell.forward(sums);
    });
  }

  const StepParams<T>& params_;
  const Step<T>& step_;
  const Layer<T>& layer_;
  int rank_;
  int first_column_;
  int direction_;
  std::int64_t first_sequence_;
};

template <class T, bool kMma>
__global__ void __launch_bounds__(StepBlock<T, kMma>::Shape::kThreads)
    step_kernel(const __grid_constant__ StepParams<T> params) {
  StepBlock<T, kMma>(params).run();
}

// The second kernel of a step whose product was a GEMM. Its rows count direction * batch + sequence.
template <class T>
struct FinishStep {
  static constexpr int kColumns = 1;

  Step<T> step;
  const float* sums;  // by direction, part, sequence and column
  int parts;

  __device__ void operator()(std::int64_t row, int unit) const {
    const std::int64_t batch = step.layer.sequences.batch;
    const int direction = row >= batch ? 1 : 0;
    const std::int64_t sequence = row - direction * batch;
    const float* const first = sums + (direction * parts * batch + sequence) * step.columns();
    const Unit<T, true> cell(step, direction, sequence, unit);
    Slots<float> total{};
    if (step.slots() == 1) {
#pragma unroll 8
      for (int part = 0; part < parts; ++part) total.of[0] += first[part * batch * step.columns() + unit];
      return cell.finish(total.of[0]);
    }
#pragma unroll 4
    for (int part = 0; part < parts; ++part) {
      const Slots<float> some =
          reinterpret_cast<const Slots<float>*>(first + part * batch * step.columns())[unit];
#pragma unroll
      for (int slot = 0; slot < kSlots; ++slot) total.of[slot] += some.of[slot];
    }
    cell.forward(total);
  }
};

template <bool kMma, class T, class Launcher>
void launch_step(const Step<T>& step, const Stepping& shape, Launcher& launcher) {
  constexpr int kSide = StepBlock<T, kMma>::kSide;
  using Shape = typename StepBlock<T, kMma>::Shape;
  const auto across = static_cast<int>(ceil_div(step.columns(), kSide));
  const std::int64_t tiles = across * step.layer.directions * ceil_div(step.layer.sequences.batch, kSide);
  const StepParams<T> params{
      .step = step,
      .cluster_blocks = FastDivmod(shape.cluster_blocks),
      .across = FastDivmod(across),
      .block_rows = FastDivmod(kSide / shape.cluster_blocks),
      .block_depth = static_cast<int>(round_up(ceil_div(step.depth, shape.cluster_blocks), Shape::kDepth))};
  launcher.template run<step_kernel<T, kMma>>(tiles * shape.cluster_blocks, Shape::kThreads,
                                              Shape::kSharedBytes + kVectorBytes, params, true,
                                              shape.cluster_blocks);
}

}  // namespace dnnshim::rnn
