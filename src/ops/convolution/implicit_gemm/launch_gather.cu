#include "core/gpu_sizes.h"
#include "cuda/dependent_launch.cuh"
#include "cuda/dispatch.cuh"
#include "ops/convolution/implicit_gemm/launch_gather.h"

namespace dnnshim::convolution {
namespace {

// A block transposes a square through shared memory: this many elements of as many lines.
constexpr int kSide = 64;
constexpr int kGatherThreads = 256;
constexpr int kRowsAtOnce = kGatherThreads / kSide;
constexpr int kItems = kSide / kRowsAtOnce;

template <class Bits>
__global__ void __launch_bounds__(kGatherThreads)
    gather_squares(const __grid_constant__ Gather job, FastDivmod squares_along, bool reads_along_lines) {
  constexpr int kVector = kVectorBytes / sizeof(Bits);
  __shared__ Gather::Line lines[kSide];
  __shared__ __align__(4) Bits square[kSide][kSide + 4 / sizeof(Bits)];

  cuda::start_dependent_kernel();
  const auto [band, square_along] = squares_along.divmod(blockIdx.x);
  const int first_element = square_along * kSide;
  const int line_count = min(kSide, job.lines - band * kSide);
  if (threadIdx.x < line_count) lines[threadIdx.x] = job.locate(band * kSide + threadIdx.x);
  __syncthreads();

  const Bits* from = reinterpret_cast<const Bits*>(job.from) + first_element * job.stride;
  const int length = job.length - first_element;
  const int lane = threadIdx.x % kSide;
  const int first_row = threadIdx.x / kSide;
  Bits values[kItems] = {};
  if (reads_along_lines) {
    from += lane * job.stride;
#pragma unroll
    for (int item = 0; item < kItems; ++item) {
      const int line = first_row + item * kRowsAtOnce;
      if (line < line_count && lane < length) values[item] = from[lines[line].from];
    }
#pragma unroll
    for (int item = 0; item < kItems; ++item) square[first_row + item * kRowsAtOnce][lane] = values[item];
  } else if (lane < line_count) {
    from += lines[lane].from + first_row * job.stride;
#pragma unroll
    for (int item = 0; item < kItems; ++item, from += kRowsAtOnce * job.stride) {
      if (first_row + item * kRowsAtOnce < length) values[item] = *from;
    }
#pragma unroll
    for (int item = 0; item < kItems; ++item) square[lane][first_row + item * kRowsAtOnce] = values[item];
  }
  __syncthreads();

  constexpr int kVectorsAlong = kSide / kVector;
  const int element = threadIdx.x % kVectorsAlong * kVector;
  if (first_element + element >= job.padded_length) return;
  Bits* const to = reinterpret_cast<Bits*>(job.to) + first_element + element;
#pragma unroll
  for (int item = 0; item < kSide * kVectorsAlong / kGatherThreads; ++item) {
    const int line = threadIdx.x / kVectorsAlong + item * (kGatherThreads / kVectorsAlong);
    if (line >= line_count) return;
    const auto* words = reinterpret_cast<const std::uint32_t*>(&square[line][element]);
    __stwb(reinterpret_cast<uint4*>(to + lines[line].to), uint4{words[0], words[1], words[2], words[3]});
  }
}

}  // namespace

Status launch_gather(const Gather& job, const cuda::Queue& queue) {
  const FastDivmod squares_along(static_cast<int>(ceil_div(job.padded_length, kSide)));
  const int blocks = squares_along.value() * static_cast<int>(ceil_div(job.lines, kSide));
  const bool reads_along_lines = job.stride < std::abs(job.digits[0].from) || job.lines == 1;
  return cuda::launch_with(job.element_bytes == 4 ? cuda::entry<gather_squares<std::uint32_t>>()
                                                  : cuda::entry<gather_squares<std::uint16_t>>(),
                           {blocks, kGatherThreads}, queue, job, squares_along, reads_along_lines);
}

}  // namespace dnnshim::convolution
