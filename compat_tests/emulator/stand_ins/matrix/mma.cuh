#pragma once

#include "cuda/pack.cuh"
#include "emulator/tf32.h"

namespace dnnshim::matrix {

using emulator::round_to_tf32;

// The fragments are as the PTX manual gives them for m16n8k16, and for TF32's m16n8k8.
template <class T>
void mma_sync(float (&sums)[4], const uint4& a, const uint2& b) {
  constexpr int kPerRegister = 4 / sizeof(T);
  struct Fragments {
    float registers[6][kPerRegister];
  } mine;
  const unsigned registers[] = {a.x, a.y, a.z, a.w, b.x, b.y};
  for (int r = 0; r < 6; ++r) {
    if constexpr (kPerRegister == 1) {
      mine.registers[r][0] = __uint_as_float(registers[r] & emulator::kTf32Bits);
    } else {
      cuda::widen(cuda::Pack<T, 2>{{registers[r]}}, mine.registers[r]);
    }
  }
  const Fragments* lanes = emulator::exchange_in_warp(mine).data();
  const int lane = emulator::lane();
  for (int s = 0; s < 4; ++s) {
    const Fragments* row = lanes + lane / 4 * 4;
    const Fragments* column = lanes + (lane % 4 * 2 + s % 2) * 4;
    float sum = 0;
    for (int t = 0; t < 4; ++t) {
      for (int k = 0; k < kPerRegister; ++k) {
        sum += row[t].registers[s / 2][k] * column[t].registers[4][k] +
               row[t].registers[2 + s / 2][k] * column[t].registers[5][k];
      }
    }
    sums[s] += sum;
  }
}

inline void mma_sync_int8(int (&sums)[4], const uint4& a, const uint2& b) {
  using Fragments = std::array<std::array<std::int8_t, 4>, 6>;
  const auto& lanes =
      emulator::exchange_in_warp(std::bit_cast<Fragments>(std::array{a.x, a.y, a.z, a.w, b.x, b.y}));
  const int lane = emulator::lane();
  for (int s = 0; s < 4; ++s) {
    for (int k = 0; k < 32; ++k) {
      sums[s] += lanes[lane / 4 * 4 + k / 4 % 4][k / 16 * 2 + s / 2][k % 4] *
                 lanes[(lane % 4 * 2 + s % 2) * 4 + k / 4 % 4][4 + k / 16][k % 4];
    }
  }
}

}  // namespace dnnshim::matrix
