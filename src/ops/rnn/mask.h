#pragma once

#include "cuda/philox.h"
#include "ops/rnn/problem.h"

namespace dnnshim::rnn {

// All that the dropout masks of one forward call depend on. The reserve space keeps this, and not the masks.
struct MaskKey {
  std::uint64_t seed = 0;
  std::uint64_t call = 0;
};

constexpr MaskKey draw_mask_key(DropoutGenerator& generator) {
  const MaskKey key{generator.seed, generator.tickets >> DropoutGenerator::kTicketBits};
  generator.tickets += 1 << DropoutGenerator::kTicketBits;
  return key;
}

// Whether dropout keeps one output of a layer. Rows count step * batch + sequence, whatever the layout.
constexpr bool is_kept(const Problem& problem, const MaskKey& key, int layer, std::int64_t row, int column) {
  const auto element =
      static_cast<std::uint64_t>((layer * problem.rows() + row) * problem.network.width_into(1) + column);
  const cuda::PhiloxWords counter{
      static_cast<std::uint32_t>(element), static_cast<std::uint32_t>(element >> 32),
      static_cast<std::uint32_t>(key.call), static_cast<std::uint32_t>(key.call >> 32)};
  return cuda::philox(counter, key.seed)[0] >= problem.dropout * 0x1p32;
}

}  // namespace dnnshim::rnn
