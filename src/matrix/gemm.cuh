#pragma once

#include "core/integer_math.h"
#include "cuda/dependent_launch.cuh"
#include "matrix/copy.cuh"
#include "matrix/gemm.h"
#include "matrix/pipeline.cuh"
#include "matrix/wgmma.cuh"

// The GEMM on WGMMA. Two blocks share a multiprocessor, so that one's stores fall within the other's
// products.
namespace dnnshim::matrix {

struct GemmParams {
  static constexpr int kConsumers = 2;
  static constexpr int kSide = kConsumers * kWarpgroupRows;
  static constexpr int kConsumerWarps = kConsumers * kWarpgroupWarps;
  static constexpr int kThreads = (kConsumerWarps + 1) * kWarpThreads;
  static constexpr int kStages = 3;
  static constexpr int kPanelBytes = kSide * kPanelRowBytes;
  static constexpr int kSharedBytes = kBarrierBytes + kStages * 2 * kPanelBytes;

  TensorMap a;
  TensorMap b;
  float* c;
  int rows;
  int columns;
  int panels;  // along the depth
  int panels_of_part;
  FastDivmod across;
  FastDivmod down;
};

template <class T>
__global__ void __launch_bounds__(GemmParams::kThreads, 2)
    wgmma_gemm_kernel(const __grid_constant__ GemmParams gemm) {
  constexpr int kSide = GemmParams::kSide;
  constexpr int kPanelBytes = GemmParams::kPanelBytes;
  const auto [rest, tile_column] = gemm.across.divmod(static_cast<int>(blockIdx.x));
  const auto [part, tile_row] = gemm.down.divmod(rest);
  const int first_panel = part * gemm.panels_of_part;
  const int end_panel = ::min(first_panel + gemm.panels_of_part, gemm.panels);
  const int warp = uniform_warp_index();
  const auto lane = static_cast<int>(threadIdx.x % kWarpThreads);
  Pipeline pipeline(0, GemmParams::kStages);
  const auto stage = [&] { return aligned_shared() + kBarrierBytes + pipeline.stage() * 2 * kPanelBytes; };
  if (threadIdx.x == 0) pipeline.init(1, GemmParams::kConsumerWarps);
  __syncthreads();
  cuda::wait_for_previous_kernel();
  cuda::start_dependent_kernel();

  if (warp == GemmParams::kConsumerWarps) {
    for (int panel = first_panel; panel < end_panel; ++panel) {
      pipeline.acquire();
      if (lane == 0) {
        const int k = panel * static_cast<int>(kPanelRowBytes / sizeof(T));
        expect_bytes(pipeline.barrier(), 2 * kPanelBytes);
        tma_load(stage(), gemm.a, {k, tile_row * kSide}, pipeline.barrier());
        tma_load(stage() + kPanelBytes, gemm.b, {k, tile_column * kSide}, pipeline.barrier());
      }
      pipeline.commit();
    }
    return;
  }

  float sums[kSide / 8][4] = {};
#pragma unroll 1
  for (int panel = first_panel; panel < end_panel; ++panel) {
    const unsigned address = shared_address(stage());
    const SharedOperand<false> a(address + warp / kWarpgroupWarps * kWarpgroupRows * kPanelRowBytes, kSide);
    const SharedOperand<false> b(address + kPanelBytes, kSide);
    pipeline.wait();
    pin(sums);
    start_wgmma_batch();
#pragma unroll
    for (int s = 0; s < kPanelSlices; ++s) wgmma<T, false>(sums, a.slice(s), b.slice(s), true);
    end_wgmma_batch();
    wait_for_wgmma_batches<0>();
    pin(sums);
    pipeline.release();
  }
  const int first_column = tile_column * kSide + lane % 4 * 2;
#pragma unroll
  for (int r = 0; r < 2; ++r) {
    const int row = tile_row * kSide + warp * 16 + r * 8 + lane / 4;
    float* const target = gemm.c + (std::int64_t{part} * gemm.rows + row) * gemm.columns + first_column;
#pragma unroll
    for (int n = 0; n < kSide / 8; ++n) {
      if (row < gemm.rows && first_column + 8 * n < gemm.columns)
        cuda::store_whole(target + 8 * n, cuda::narrow<float, 2>(&sums[n][2 * r]));
    }
  }
}

template <class T, class Launcher>
Status launch_wgmma_gemm(const Gemm<void, float>& gemm, Launcher& launcher) {
  // TMA tells only their size.
  constexpr ElementType kType = sizeof(T) == 2 ? ElementType::f16 : ElementType::f32;
  constexpr int kPanelColumns = kPanelRowBytes / sizeof(T);
  const auto panels = static_cast<int>(ceil_div(gemm.depth, kPanelColumns));
  const auto across = static_cast<int>(ceil_div(gemm.columns, GemmParams::kSide));
  const auto down = static_cast<int>(ceil_div(gemm.rows, GemmParams::kSide));
  GemmParams params{.a = {},
                    .b = {},
                    .c = gemm.c,
                    .rows = static_cast<int>(gemm.rows),
                    .columns = static_cast<int>(gemm.columns),
                    .panels = panels,
                    .panels_of_part = static_cast<int>(ceil_div(panels, gemm.parts)),
                    .across = FastDivmod(across),
                    .down = FastDivmod(down)};
  const auto box_of = [&](const void* data, int rows, std::int64_t pitch) {
    return TensorBox{data,           kType,
                     kPanelRowBytes, {static_cast<int>(gemm.depth), rows, 1, 1, 1},
                     {1, pitch},     {kPanelColumns, GemmParams::kSide, 1, 1, 1}};
  };
  DNNSHIM_TRY(encode(box_of(gemm.a, params.rows, gemm.a_pitch), params.a));
  DNNSHIM_TRY(encode(box_of(gemm.b, params.columns, gemm.b_pitch), params.b));
  launcher.template run<wgmma_gemm_kernel<T>>(std::int64_t{across} * down * gemm.parts, GemmParams::kThreads,
                                              GemmParams::kSharedBytes, params, true);
  return launcher.status();
}

}  // namespace dnnshim::matrix
