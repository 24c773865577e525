#pragma once

#include "core/integer_math.h"
#include "cuda/philox.h"

// The one dropout mask of all our engines. An element gets 16 random bits, from the seed, the offset and its
// coordinates alone. They are compared with the threshold bit by bit, for 32 elements at a time.
namespace dnnshim::attention {

inline constexpr int kMaskBlock = 16;

// An element is kept if its bits are below this: the chance in 65,536ths, rounded.
constexpr std::uint32_t keep_threshold_of(double chance) {
  return chance > 0 ? static_cast<std::uint32_t>(std::min(chance, 1.0) * 0x1p17 + 1) / 2 : 0;
}

struct DropoutMask {
  std::uint64_t seed = 0;
  std::uint64_t offset = 0;
  std::uint32_t keep_threshold = 0;
  std::int64_t rows = 1;  // of each matrix
  std::int64_t columns = 1;

  // The flags of the rows `quad` and `quad` + 8 of a 16x16 block, a byte for each lane of that quad in the
  // fragments of mma.sync. Its columns are lane % 4 * 2 + {0, 1, 8, 9}, and the flag of an element is bit
  // 4 * (column / 8) + 2 * (row / 8) + column % 2.
  constexpr unsigned flags_of(std::int64_t matrix, std::int64_t block_row, std::int64_t block_column,
                              int quad) const {
    constexpr int kRounds = 7;
    const auto blocks = [](std::uint64_t size) { return (size + kMaskBlock - 1) / kMaskBlock; };
    const std::uint64_t place =
        (((matrix * blocks(rows) + block_row) * blocks(columns) + block_column) * 8 + quad) * 2;
    const auto draw = [&](std::uint32_t half) {
      return cuda::philox<kRounds>(
          {static_cast<std::uint32_t>(place) | half, static_cast<std::uint32_t>(place >> 32),
           static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(offset >> 32)},
          seed);
    };
    const std::array<cuda::PhiloxWords, 2> words{draw(0), draw(1)};
    // The low eight bits decide only once in 256 times, so each is a high bit of another element.
    unsigned is_below = 0;
    for (int bit = 0; bit < 16; ++bit) {
      unsigned zeros = words[bit % 8 / 4][bit % 4];
      if (const int turn = 3 * bit + 1; bit < 8) zeros = zeros << turn | zeros >> (32 - turn);
      const unsigned ones_of_threshold = 0U - (keep_threshold >> bit & 1);
      is_below = (zeros & is_below) | (ones_of_threshold & (zeros | is_below));
    }
    return keep_threshold > UINT16_MAX ? ~0U : is_below;
  }

  constexpr bool keeps(std::int64_t row_major_index) const {
    const std::int64_t column = row_major_index % columns;
    const std::int64_t row = row_major_index / columns % rows;
    const unsigned flags = flags_of(row_major_index / columns / rows, row / kMaskBlock, column / kMaskBlock,
                                    static_cast<int>(row % 8));
    return (flags >> (column % 8 / 2 * 8 + column / 8 % 2 * 4 + row / 8 % 2 * 2 + column % 2) & 1) != 0;
  }
};

}  // namespace dnnshim::attention
