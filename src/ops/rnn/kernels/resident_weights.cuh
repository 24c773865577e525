#pragma once

#include "cuda/pack.cuh"
#include "cuda/reduce.cuh"
#include "cuda/thread_index.cuh"
#include "matrix/copy.cuh"
#include "matrix/mma.cuh"
#include "matrix/quad.cuh"
#include "ops/rnn/plan.h"

namespace dnnshim::rnn {

// The 32 rows of weights that a warp of a persistent kernel multiplies at every step, as mma.sync's A: in
// registers as far as they go, and the rest in shared memory. The sequences are its columns, so a small batch
// wastes little. The two halves of the depth have separate sums, which gives four independent chains.
// Without kMma, FMAs take the same fragments in full f32, for one sequence at a time.
template <class T, bool kMma>
class ResidentWeights {
 public:
  // By half, then by the lane's four rows, then by its two columns.
  struct Sums {
    float halves[2][2][4] = {};

    __device__ float of(int half, int row, int column) const {
      return halves[half][row / 2][row % 2 * 2 + column];
    }
    __device__ float total(int row, int column) const { return of(0, row, column) + of(1, row, column); }
  };

  // B has a vector of each sequence in turn, which is one matrix of ldmatrix.
  static constexpr int kMatrixBytes = Persistence::kColumns * kVectorBytes;
  static constexpr int kVector = cuda::kElementsPerVector<T>;

  // vector_at(half, row, k) gives the vector of one of the lane's four rows that starts k elements into that
  // half, or null for zeros.
  template <class VectorAt>
  __device__ __forceinline__ ResidentWeights(const Persistence& shape, int warp, VectorAt vector_at)
      : chunks_(shape.chunks),
        fma_sequences_(shape.fma_sequences),
        overflow_(reinterpret_cast<uint4*>(cuda::dynamic_shared<char>() + Persistence::kBarrierBytes +
                                           warp * (chunks_ - kKept) * Persistence::kChunkBytes) +
                  cuda::lane_index()) {
#pragma unroll 1
    for (int c = kKept; c < chunks_; ++c) {
      const Chunk chunk = load(c, vector_at);
#pragma unroll
      for (int f = 0; f < kFragments; ++f) overflow(c, f) = chunk.fragments[f];
    }
#pragma unroll
    for (int c = 0; c < kKept; ++c) {
      if (c < chunks_) kept_[c] = load(c, vector_at);
    }
  }

  // `halves` are the places of B's halves in shared memory, each plus the lane's vector.
  __device__ __forceinline__ Sums multiply(const unsigned (&halves)[2],
                                           bool /*keeps_halves_apart*/) const requires kMma {
    Sums sums;
    for_each_fragment(halves, [&](int half, int pair, const uint4& a, const uint2& b) {
      matrix::mma_sync<T>(sums.halves[half][pair], a, b);
    });
    return sums;
  }

  // ldmatrix gives one sequence's column to every quad. Its lanes add up their quarters of the depth, and
  // the one that has the sequence keeps the sums.
  __device__ __forceinline__ Sums multiply(const unsigned (&halves)[2], bool keeps_halves_apart) const
      requires(!kMma) {
    Sums sums;
#pragma unroll 1
    for (int sequence = 0; sequence < fma_sequences_; ++sequence) {
      const int shift = (2 * sequence - cuda::lane_index() % Persistence::kColumns) * kVectorBytes;
      float parts[2][kSlots] = {};
      for_each_fragment({halves[0] + shift, halves[1] + shift},
                        [&](int half, int pair, const uint4& a, const uint2& b) {
                          const auto add = [&](float& sum, unsigned first, unsigned second) {
                            sum += __uint_as_float(first) * __uint_as_float(b.x);
                            sum += __uint_as_float(second) * __uint_as_float(b.y);
                          };
                          add(parts[half][2 * pair], a.x, a.z);
                          add(parts[half][2 * pair + 1], a.y, a.w);
                        });
      const auto keep = [&](int half, int row, float part) {
        const float sum = cuda::reduce_warp(part, cuda::Add{}, matrix::kQuadLanes);
        if (cuda::lane_index() % matrix::kQuadLanes == sequence)
          sums.halves[half][row / 2][row % 2 * 2] = sum;
      };
      if (keeps_halves_apart) {
#pragma unroll
        for (int i = 0; i < 2 * kSlots; ++i) keep(i / kSlots, i % kSlots, parts[i / kSlots][i % kSlots]);
      } else {
#pragma unroll
        for (int row = 0; row < kSlots; ++row) keep(0, row, parts[0][row] + parts[1][row]);
      }
    }
    return sums;
  }

  static __device__ __forceinline__ unsigned rounded(unsigned bits) {
    return kMma && std::is_same_v<T, float> ? matrix::round_to_tf32(bits) : bits;
  }

  // As B must hold it.
  static __device__ __forceinline__ T rounded(T value) {
    if constexpr (std::is_same_v<T, float>) return __uint_as_float(rounded(__float_as_uint(value)));
    return value;
  }

 private:
  static constexpr int kKept = Persistence::kRegisterChunks;
  static constexpr int kChunkVectors = kWarpDepthBytes / kVectorBytes;
  static constexpr int kFragments = 8;

  // By step along the depth, then by half, then by pair of rows.
  struct Chunk {
    uint4 fragments[kFragments];
  };

  __device__ uint4& overflow(int c, int f) const {
    return overflow_[((c - kKept) * kFragments + f) * kWarpThreads];
  }

  // Calls visit(half, pair of rows, A's fragment, B's fragment).
  template <class Visit>
  __device__ __forceinline__ void for_each_fragment(const unsigned (&halves)[2], Visit visit) const {
    uint4 next[2];
    const auto fetch = [&](int c) {
      for (int h = 0; h < 2; ++h) next[h] = matrix::ldmatrix_x4(halves[h] + c * kChunkVectors * kMatrixBytes);
    };
    const auto accumulate = [&](int c, const Chunk& chunk) {
      const uint4 b[] = {next[0], next[1]};
      fetch(::min(c + 1, chunks_ - 1));
#pragma unroll
      for (int f = 0; f < kFragments; ++f) {
        const uint4& both = b[f / 2 % 2];
        visit(f / 2 % 2, f % 2, chunk.fragments[f],
              f < kFragments / 2 ? uint2{both.x, both.y} : uint2{both.z, both.w});
      }
    };
    fetch(0);
#pragma unroll
    for (int c = 0; c < kKept; ++c) {
      accumulate(c, kept_[c]);
      if (c + 1 == chunks_) return;
    }
#pragma unroll 1
    for (int c = kKept; c < chunks_; ++c) {
      Chunk chunk;
#pragma unroll
      for (int f = 0; f < kFragments; ++f) chunk.fragments[f] = overflow(c, f);
      accumulate(c, chunk);
    }
  }

  template <class VectorAt>
  static __device__ __forceinline__ Chunk load(int c, VectorAt vector_at) {
    unsigned words[2][kSlots][matrix::kQuadLanes];
#pragma unroll
    for (int v = 0; v < 2 * kSlots; ++v) {
      const T* source =
          vector_at(v / kSlots, v % kSlots, (c * kChunkVectors + cuda::lane_index() % 4) * kVector);
      const uint4 vector = source == nullptr ? uint4{} : *reinterpret_cast<const uint4*>(source);
      auto& row = words[v / kSlots][v % kSlots];
      row[0] = rounded(vector.x), row[1] = rounded(vector.y), row[2] = rounded(vector.z);
      row[3] = rounded(vector.w);
    }
#pragma unroll
    for (int v = 0; v < 2 * kSlots; ++v) matrix::transpose_in_quad(words[v / kSlots][v % kSlots]);
    Chunk chunk;
#pragma unroll
    for (int f = 0; f < kFragments; ++f) {
      const auto& upper = words[f / 2 % 2][f % 2 * 2];
      const auto& lower = words[f / 2 % 2][f % 2 * 2 + 1];
      const int k = f / 4 * 2;
      chunk.fragments[f] = {upper[k], lower[k], upper[k + 1], lower[k + 1]};
    }
    return chunk;
  }

  int chunks_;
  int fma_sequences_;
  uint4* overflow_;  // of this lane
  Chunk kept_[kKept];
};

}  // namespace dnnshim::rnn
