#pragma once

#include "cuda/pack.cuh"

namespace dnnshim::matrix {

// As on Hopper, an address has the block's rank in its cluster from bit 24 on.
inline unsigned first_shared_address() {
  return emulator::blockIdx.x % emulator::current_launch().cluster_blocks << 24;
}

// Only dynamic shared memory has an address.
inline unsigned shared_address(const void* pointer) {
  return first_shared_address() +
         static_cast<unsigned>(static_cast<const std::byte*>(pointer) - emulator::shared_memory());
}

template <class Word>
Word load_shared(unsigned address) {
  return *reinterpret_cast<const Word*>(emulator::shared_memory() + (address - first_shared_address()));
}

inline uint4 load_matrices(unsigned row, bool is_transposed) {
  struct alignas(16) Row {
    std::uint16_t elements[8];
  };
  const auto& rows = emulator::exchange_in_warp(load_shared<Row>(row));
  const int group = emulator::lane() / 4;
  const int first = emulator::lane() % 4 * 2;
  const auto pair = [&](int matrix) {
    const auto element = [&](int k) -> unsigned {
      return is_transposed ? rows[8 * matrix + k].elements[group] : rows[8 * matrix + group].elements[k];
    };
    return element(first) | element(first + 1) << 16;
  };
  return {pair(0), pair(1), pair(2), pair(3)};
}

inline uint4 ldmatrix_x4(unsigned row) { return load_matrices(row, false); }
inline uint4 ldmatrix_x4_trans(unsigned row) { return load_matrices(row, true); }

inline void stmatrix_x4(unsigned row, const uint4& matrices) {
  const auto& rows = emulator::exchange_in_warp(row);
  const unsigned pairs[] = {matrices.x, matrices.y, matrices.z, matrices.w};
  for (int m = 0; m < 4; ++m)
    reinterpret_cast<unsigned*>(emulator::shared_memory() + (rows[8 * m + emulator::lane() / 4] -
                                                             first_shared_address()))[emulator::lane() % 4] =
        pairs[m];
}

inline uint2 ldmatrix_x2_trans(unsigned row) {
  const uint4 matrices = load_matrices(emulator::lane() < 16 ? row : first_shared_address(), true);
  return {matrices.x, matrices.y};
}

inline unsigned movmatrix(unsigned pair) {
  const auto& lanes = emulator::exchange_in_warp(pair);
  const int column = emulator::lane() / 4;
  const auto element = [&](int row) { return lanes[4 * row + column / 2] >> column % 2 * 16 & 0xffff; };
  return element(emulator::lane() % 4 * 2) | element(emulator::lane() % 4 * 2 + 1) << 16;
}

inline void cp_async_part(void* shared, const void* global, int bytes) {
  emulator::start_copy(shared, global, bytes);
}

}  // namespace dnnshim::matrix
