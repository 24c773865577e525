#pragma once

#include <cstdint>

#include "core/status.h"

namespace dnnshim::cuda {
struct Queue;
}

namespace dnnshim::matrix {

// c = a * transpose(b). The rows of each are whole aligned vectors, and c is packed. With several parts, c
// has a partial sum from each.
template <class T, class Sum>
struct Gemm {
  const T* a;
  const T* b;
  Sum* c;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  int parts = 1;
  std::int64_t a_pitch = depth;
  std::int64_t b_pitch = depth;
};

// For __half, __nv_bfloat16 and float, as TF32, on Hopper. Each size must fit an int.
template <class T>
Status multiply_on_wgmma(const Gemm<void, float>& gemm, const cuda::Queue& queue);

}  // namespace dnnshim::matrix
