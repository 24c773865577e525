#pragma once

#include "matrix/pipeline.cuh"
#include "ops/attention/hopper/plan.h"
#include "ops/attention/kernels/masks.cuh"

// What the producers and the consumers of a block agree on: its shared memory, and its tiles.
namespace dnnshim::attention::hopper {

// Every kernel's parameter.
struct Params {
  std::array<matrix::TensorMap, kLoadedPorts> maps;
  Arguments arguments;
  Launch launch;
};

template <class T, Config kConfig>
struct Shared {
  static_assert(kConfig.stages() >= 2);
  static constexpr int kDsAt = matrix::kBarrierBytes + kConfig.warps() * kConfig.dq_bytes();
  static constexpr int kKeptAt = kDsAt + kConfig.ds_stages() * kConfig.ds_bytes();
  static constexpr int kStreamedAt =
      kKeptAt + kConfig.kept_stages() * kConfig.kept_count() * kConfig.kept_bytes();
  static constexpr int kBiasAt = kStreamedAt + 2 * kConfig.stages() * kConfig.streamed_bytes();
  static constexpr int kTermsAt = kBiasAt + kConfig.stages() * kConfig.bias_bytes();

  // A stage of `firsts` also holds the bias and the RowTerms.
  matrix::Pipeline kept{0, kConfig.kept_stages()};
  matrix::Pipeline firsts{1, kConfig.stages()};
  matrix::Pipeline seconds{2, kConfig.stages()};

  // The consumers are at both ends of this one.
  matrix::Pipeline written_ds{3, kConfig.ds_stages()};
  matrix::Pipeline read_ds{3, kConfig.ds_stages()};

  __device__ __forceinline__ void init() const {
    constexpr int kWarps = kConfig.warps();
    kept.init(1, kWarps);
    firsts.init(1, kConfig.is_by_key() ? kWarps * kWarpThreads : kWarps);
    seconds.init(1, kWarps);
    if constexpr (kConfig.sums_dq) written_ds.init(kWarps, kWarps);
  }

  // Each is of its pipeline's current stage.
  __device__ __forceinline__ char* kept_tile(int which) const {
    return at(kKeptAt + (kept.stage() * kConfig.kept_count() + which) * kConfig.kept_bytes());
  }
  __device__ __forceinline__ char* streamed_tile(int which) const {
    return at(kStreamedAt +
              (which == 0 ? 2 * firsts.stage() : 2 * seconds.stage() + 1) * kConfig.streamed_bytes());
  }
  __device__ __forceinline__ char* ds_tile() const {
    return at(kDsAt + read_ds.stage() * kConfig.ds_bytes());
  }
  __device__ __forceinline__ T* bias_tile() const {
    return reinterpret_cast<T*>(at(kBiasAt + firsts.stage() * kConfig.bias_bytes()));
  }
  __device__ __forceinline__ RowTerms* terms_tile() const {
    return reinterpret_cast<RowTerms*>(at(kTermsAt + firsts.stage() * kConfig.terms_bytes()));
  }

  static __device__ __forceinline__ float* dq_staging(int warp) {
    return reinterpret_cast<float*>(at(matrix::kBarrierBytes + warp * kConfig.dq_bytes()));
  }

 private:
  static __device__ __forceinline__ char* at(int offset) { return matrix::aligned_shared() + offset; }
};

// A tile of rows, and the columns that it must pass over.
template <Config kConfig>
struct Work {
  __device__ __forceinline__ Work(const Params& params, TileOrder::Tile tile)
      : batch(params.launch.heads.divmod(tile.matrix * params.launch.group).quotient),
        first_head(tile.matrix * params.launch.group - batch * params.arguments.problem.heads),
        end_head(first_head + (kConfig.is_by_key() ? params.launch.group : 1)),
        // Under a causal mask the first keys and the last queries take longest.
        first_row((kConfig.is_by_key() ? tile.rank : params.launch.row_tiles - 1 - tile.rank) *
                  kConfig.rows()),
        sequence(params.arguments.problem, batch),
        band(sequence.band_from(params.arguments.filling_masks)) {
    if constexpr (kConfig.is_by_key()) band = band.transposed();
    columns = band.columns_of(first_row, first_row + kConfig.rows() - 1);
    columns = is_empty() ? Columns{0, 0}
                         : Columns{columns.first / kConfig.columns() * kConfig.columns(), columns.end};
  }

  __device__ __forceinline__ bool is_empty() const { return columns.first >= columns.end; }

  // The kernel of dQ finds the RowTerms of every row, whatever the masks.
  __device__ __forceinline__ bool keeps_tiles() const {
    return kConfig.kernel == Kernel::query_gradient || !is_empty();
  }

  int batch;
  int first_head;
  int end_head;
  int first_row;
  Sequence sequence;
  Band band;
  Columns columns;
};

template <Config kConfig, class Visit>
__device__ __forceinline__ void for_each_work(const Params& params, Visit visit) {
  const TileOrder& order = params.launch.order;
  bool is_second = false;
#pragma unroll 1
  for (int round = 0;; round += is_second ? 0 : 1) {
    const int share = TileOrder::share_of(round, static_cast<int>(blockIdx.x), static_cast<int>(gridDim.x));
    if (share >= order.shares()) return;
    visit(Work<kConfig>(params, order.at(share, is_second)));
    is_second = !is_second && order.is_pair(share);
  }
}

}  // namespace dnnshim::attention::hopper
