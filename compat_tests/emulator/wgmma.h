#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <variant>

#include "core/element_type.h"

// WGMMA, as the PTX manual gives its descriptors and fragments. The sums hold NaN until their batch is waited
// for. Shared memory is read at once, or in a reversed launch as late as it may be.
namespace dnnshim::emulator {

struct Wgmma {
  ElementType type;
  std::span<float> sums;
  std::variant<std::uint64_t, std::array<unsigned, 4>> a;  // a descriptor, or a fragment
  std::uint64_t b;
  bool is_a_transposed;
  bool is_b_transposed;
  bool adds;
};

void start_wgmma_batch();
void start_wgmma(const Wgmma& instruction);
void end_wgmma_batch();
void finish_wgmma_batches(std::size_t pending);

}  // namespace dnnshim::emulator
