#pragma once

#include "ops/rnn/kernels/each.cuh"

// Between the program's tensors and the padded buffers. The columns are the padded ones.
namespace dnnshim::rnn {

struct ByElement {
  static constexpr int kColumns = 1;
};

struct BySpan {
  static constexpr int kColumns = kWidthMultiple;
};

template <class To, class From>
__device__ To converted(From value) {
  return static_cast<To>(static_cast<cuda::RealFor<From>>(value));
}

// Column t is the number of rows before step t in the packed layout.
struct CountRows : ByElement {
  const int* lengths;
  int batch;
  std::int64_t* first_rows;

  __device__ void operator()(std::int64_t, int step) const {
    std::int64_t rows = 0;
#pragma unroll 8
    for (int b = 0; b < batch; ++b) rows += std::min(lengths[b], step);
    first_rows[step] = rows;
  }
};

struct DrawMaskKey : ByElement {
  DropoutGenerator* generator;
  std::uint64_t seed;
  MaskKey* key;

  __device__ void operator()(std::int64_t, int) const {
    *key = generator != nullptr ? draw_mask_key(*generator) : MaskKey{seed};
  }
};

// The second direction's rows follow the first's.
template <class T>
struct PackWeights : BySpan {
  const T* w;
  WeightMap map;
  int rows;  // of one direction
  int columns;
  T* target;

  __device__ void operator()(std::int64_t row, int column) const {
    const int direction = row >= rows ? 1 : 0;
    const std::int64_t offset = map.row_offset(direction, static_cast<int>(row) - direction * rows);
    Span<cuda::RealFor<T>> span;
    if (offset >= 0) span.load(w + offset + map.columns.true_index(column), map.columns.true_count(column));
    span.store(target + row * columns + column);
  }
};

// A row is a direction.
template <class T>
struct AddBiases : ByElement {
  const T* w;
  WeightMap maps[2];
  Directed<cuda::RealFor<T>> target;

  __device__ void operator()(std::int64_t direction, int column) const {
    cuda::RealFor<T> sum = 0;
    for (const WeightMap& map : maps) {
      const std::int64_t offset = map.row_offset(static_cast<int>(direction), column);
      if (offset >= 0) sum += converted<cuda::RealFor<T>>(w[offset]);
    }
    target.row(static_cast<int>(direction), 0)[column] = sum;
  }
};

// A call takes one column of kWidthMultiple rows.
template <class T>
struct PackTransposedWeights : ByElement {
  const T* w;
  WeightMap map;
  int rows;  // of one direction
  std::int64_t pitch;
  T* target;

  __device__ void operator()(std::int64_t group, int column) const {
    const int first = static_cast<int>(group) * kWidthMultiple;
    const int direction = first >= rows ? 1 : 0;
    const int j = map.columns.true_index(column);
    Span<cuda::RealFor<T>> span;
#pragma unroll
    for (int k = 0; k < kWidthMultiple; ++k) {
      const std::int64_t offset = map.row_offset(direction, first - direction * rows + k);
      if (offset >= 0 && j >= 0) span.values[k] = static_cast<cuda::RealFor<T>>(w[offset + j]);
    }
    span.store(target + column * pitch + first);
  }
};

// A skipped input goes to every slot of both directions. A product with the identity would round it to TF32,
// and turn an infinity into NaN in the other units.
template <class T>
struct SpreadInput : ByElement {
  const T* x;
  Network wide;
  cuda::RealFor<T>* gates;

  __device__ void operator()(std::int64_t row, int column) const {
    gates[row * wide.directions * slots_of(wide) * wide.hidden + column] =
        converted<cuda::RealFor<T>>(x[row * wide.hidden + column / slots_of(wide) % wide.hidden]);
  }
};

// Its gradient.
template <class T>
struct SumGates : ByElement {
  const T* d_gates;
  Network wide;
  cuda::RealFor<T>* dx;

  __device__ void operator()(std::int64_t row, int unit) const {
    cuda::RealFor<T> sum = 0;
    for (int direction = 0; direction < wide.directions; ++direction) {
      const T* slots = d_gates + ((row * wide.directions + direction) * wide.hidden + unit) * slots_of(wide);
      for (int gate = 0; gate < wide.gates(); ++gate) sum += converted<cuda::RealFor<T>>(slots[gate]);
    }
    dx[row * wide.hidden + unit] = sum;
  }
};

// From x or dy.
template <class T, class To>
struct ReadSequences : BySpan {
  const T* source;
  Sequences sequences;
  Padding columns;
  int groups;
  To* target;

  __device__ void operator()(std::int64_t row, int column) const {
    Span<cuda::RealFor<T>> span;
    if (sequences.is_used(row))
      span.load(source + sequences.row_in_memory(row) * groups * columns.size + columns.true_index(column),
                columns.true_count(column));
    span.store(target + row * groups * columns.stride + column);
  }
};

// To y or dx. Each group is a direction.
template <class T, class From>
struct WriteSequences : BySpan {
  Directed<From> source;
  Sequences sequences;
  Padding columns;
  int groups;
  cuda::RealFor<T> fill;
  T* target;

  __device__ void operator()(std::int64_t row, int column) const {
    const bool is_used = sequences.is_used(row);
    if (!is_used && sequences.layout == Layout::packed) return;
    Span<cuda::RealFor<T>> span{{fill, fill, fill, fill, fill, fill, fill, fill}};
    if (is_used) span.load(source.row(column / columns.stride, row) + column % columns.stride);
    span.store(target + sequences.row_in_memory(row) * groups * columns.size + columns.true_index(column),
               columns.true_count(column));
  }
};

// One layer's output to the next one's input, or that input's gradient in place.
template <class V>
struct CrossLayers : BySpan {
  Directed<V> source;
  Sequences sequences;
  Padding columns;
  Problem problem;
  const MaskKey* key;
  int layer;
  V* target;

  __device__ void operator()(std::int64_t row, int column) const {
    using Real = cuda::RealFor<V>;
    Span<Real> span;
    if (sequences.is_used(row))
      span.load(source.row(column / columns.stride, row) + column % columns.stride,
                columns.true_count(column));
    if (problem.dropout > 0) {
      const auto kept = static_cast<Real>(1 / (1 - problem.dropout));
#pragma unroll
      for (int k = 0; k < kWidthMultiple; ++k)
        span.values[k] =
            is_kept(problem, *key, layer, row, columns.true_index(column) + k) ? kept * span.values[k] : 0;
    }
    span.store(target + row * problem.network.directions * columns.stride + column);
  }
};

// One of a layer's two states, in the program's tensor and in the buffers. A null tensor is read as zeros,
// and not written.
template <class T, class V>
struct State {
  T* tensor;
  Padding units;
  Directed<V> buffer;

  // Rows count direction * batch + sequence.
  __device__ void copy(std::int64_t row, int batch, int unit) const {
    if (buffer.data == nullptr || unit >= units.stride) return;
    V& ours = row >= batch ? buffer.row(1, row - batch)[unit] : buffer.row(0, row)[unit];
    const bool exists = tensor != nullptr && unit < units.size;
    if constexpr (std::is_const_v<T>) {
      ours = exists ? converted<V>(tensor[row * units.size + unit]) : converted<V>(0.0F);
    } else if (exists) {
      tensor[row * units.size + unit] = converted<T>(ours);
    }
  }
};

// From the program's tensors if T is const, and otherwise to them.
template <class T, class H>
struct CopyStates : ByElement {
  State<T, H> h;
  State<T, cuda::RealFor<std::remove_const_t<T>>> c;
  int batch;

  __device__ void operator()(std::int64_t row, int unit) const {
    h.copy(row, batch, unit);
    c.copy(row, batch, unit);
  }
};

// Adds up the parts of a padded gradient, in a fixed order. Its rows start with those of `direction`.
template <class T>
struct WriteGradient : ByElement {
  const cuda::RealFor<T>* partial_sums;
  int parts;
  std::int64_t part_stride;
  int rows;  // of one direction
  int columns;
  WeightMap map;
  int direction;
  bool adds;
  T* dw;

  __device__ void operator()(std::int64_t row, int column) const {
    const int later = row >= rows ? 1 : 0;
    const std::int64_t offset = map.row_offset(direction + later, static_cast<int>(row) - later * rows);
    const int j = map.columns.true_index(column);
    if (offset < 0 || j < 0) return;
    const auto prior = adds ? static_cast<cuda::RealFor<T>>(dw[offset + j]) : 0;
    cuda::RealFor<T> sum = 0;
#pragma unroll 8
    for (int part = 0; part < parts; ++part) sum += partial_sums[part * part_stride + row * columns + column];
    dw[offset + j] = static_cast<T>(sum + prior);
  }
};

}  // namespace dnnshim::rnn
