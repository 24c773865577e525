#pragma once

#include "cuda/pack.cuh"
#include "ops/rnn/buffers.h"

// How kernels find elements, in the padded buffers and in the program's tensors.
namespace dnnshim::rnn {

// A matrix for each direction.
template <class V>
struct Directed {
  V* data = nullptr;
  std::int64_t direction_stride = 0;
  std::int64_t pitch = 0;

  constexpr V* row(int direction, std::int64_t number) const {
    return data + direction * direction_stride + number * pitch;
  }

  // From these rows on, in the first and the second direction.
  constexpr Directed from(std::int64_t first, std::int64_t second) const {
    return data == nullptr
               ? *this
               : Directed{data + first * pitch, direction_stride + (second - first) * pitch, pitch};
  }
};

// Groups of `size` columns, each padded to `stride`.
struct Padding {
  int size = 1;
  int stride = 1;

  // -1 in the padding.
  constexpr int true_index(int index) const {
    return index % stride < size ? index / stride * size + index % stride : -1;
  }

  // Counts the columns that are not padding in the group of kWidthMultiple that starts at `index`: at
  // least 1.
  constexpr int true_count(int index) const { return std::min(size - index % stride, int{kWidthMultiple}); }
};

// Where the elements of a padded matrix, or of a bias, lie in the weight space.
struct WeightMap {
  Matrix matrix;  // of the first direction
  std::int64_t direction_stride = 0;
  Padding columns;
  int slots = 1;
  int last_slot = 0;  // that of the last gate

  // -1 for a row of zeros.
  constexpr std::int64_t row_offset(int direction, int row) const {
    const int unit = slots == 1 ? row : row / kSlots;
    const int slot = slots == 1 ? 0 : row % kSlots;
    if (unit >= matrix.rows || (slot >= matrix.gates - 1 && slot != last_slot)) return -1;
    const std::int64_t gate = std::min(slot, matrix.gates - 1);
    return matrix.offset + direction * direction_stride + (gate * matrix.rows + unit) * matrix.columns;
  }
};

struct Sequences {
  Layout layout = Layout::time_major;
  int steps = 0;
  int batch = 0;
  const int* lengths = nullptr;  // null if every sequence has every step. Any value is safe
  const std::int64_t* first_rows = nullptr;

  constexpr int length(std::int64_t sequence) const { return lengths == nullptr ? steps : lengths[sequence]; }
  constexpr bool has_step(int step, std::int64_t sequence) const { return step < length(sequence); }
  constexpr bool is_used(std::int64_t row) const {
    return lengths == nullptr || has_step(static_cast<int>(row / batch), row % batch);
  }

  // In the program's x or y. The packed layout has only the rows that are used.
  constexpr std::int64_t row_in_memory(std::int64_t row) const {
    if (layout == Layout::batch_major) return row % batch * steps + row / batch;
    return first_rows != nullptr ? first_rows[row / batch] + row % batch : row;
  }
};

}  // namespace dnnshim::rnn
