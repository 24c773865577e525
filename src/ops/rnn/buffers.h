#pragma once

#include "core/arena.h"
#include "core/host_element.h"
#include "ops/rnn/mask.h"
#include "ops/rnn/plan.h"

// What the kernels keep in the workspace and the reserve space. They compute on a copy of the network whose
// every width is padded with zeros, so that all rows are aligned vectors. A row is step * batch + sequence.
namespace dnnshim::rnn {

constexpr Network padded(Network net) {
  for (int* width : {&net.input, &net.hidden, &net.output})
    *width = static_cast<int>(round_up(*width, kWidthMultiple));
  return net;
}

constexpr int slots_of(const Network& net) { return net.gates() == 1 ? 1 : kSlots; }

// A unit's gates are neighbours. A GRU resets only the recurrent part of its candidate, so that has a slot of
// its own, and each of its matrices has zeros in one slot.
constexpr int slot_of(Cell cell, Part part, int gate) {
  return cell == Cell::gru && part == Part::recurrent && gate == 2 ? 3 : gate;
}

// Split-K, for a weight gradient, whose sums are few and long.
constexpr int gradient_parts(const Matrix& padded_matrix, std::int64_t rows) {
  constexpr int kTileSide = 128;
  constexpr int kWantedTiles = 256;
  constexpr int kLeastDepth = 512;
  const std::int64_t tiles = ceil_div(std::int64_t{padded_matrix.gates} * padded_matrix.rows, kTileSide) *
                             ceil_div(padded_matrix.columns, kTileSide);
  return static_cast<int>(std::clamp<std::int64_t>(kWantedTiles / tiles, 1, ceil_div(rows, kLeastDepth)));
}

// The same for the product of one step, in one direction.
constexpr int step_parts(const Problem& problem, std::int64_t columns, std::int64_t depth) {
  constexpr int kTileSide = 128;
  constexpr int kWantedTiles = 128;
  constexpr int kLeastDepthBytes = 512;
  const std::int64_t tiles = ceil_div(problem.batch, kTileSide) * ceil_div(columns, kTileSide);
  return static_cast<int>(std::clamp<std::int64_t>(
      kWantedTiles / tiles, 1, ceil_div(depth * size_of(problem.type), kLeastDepthBytes)));
}

// A bound on the sums that those parts have, which does not fall as the batch grows.
constexpr std::int64_t most_step_sums(const Problem& problem, std::int64_t columns, std::int64_t depth) {
  constexpr std::int64_t kOfWantedTiles = std::int64_t{128} * 128 * 128;
  Problem smallest = problem;
  smallest.batch = 1;
  const std::int64_t of_part = problem.batch * columns;
  return std::max(of_part, std::min(of_part * step_parts(smallest, columns, depth), kOfWantedTiles));
}

// A matrix of the padded network. It exists even where padding hides a projection.
constexpr Matrix padded_matrix(const Network& net, int layer, Part part) {
  const Network wide = padded(net);
  if (part == Part::projection) return {0, net.is_projected() ? wide.output : 0, wide.hidden, 1};
  if (part == Part::input && net.skips_input_of(layer)) return {};
  return {0, wide.hidden, part == Part::input ? wide.width_into(layer) : wide.output, slots_of(net)};
}

// What one layer leaves for the backward calls.
template <class T>
struct LayerBuffers {
  using Real = ComputeType<T>;

  LayerBuffers(const Problem& problem, int layer, Arena& arena) {
    const Network wide = padded(problem.network);
    const std::int64_t rows = problem.rows() * wide.directions;
    const std::int64_t states = rows + std::int64_t{problem.batch} * wide.directions;
    const std::int64_t all_gates = rows * slots_of(wide) * wide.hidden;
    const bool is_projected = problem.network.is_projected();
    // In inference all layers share one, so its arrays must not move from one layer to the next.
    const int widest = std::max(wide.input, wide.width_into(wide.layers - 1));
    x = arena.take<T>(problem.rows() * (problem.pass == Pass::inference ? widest : wide.width_into(layer)));
    gates = arena.take<Real>(all_gates);
    h = arena.take<T>(states * wide.output);
    if (wide.gates() > 1) cells = arena.take<Real>(states * wide.hidden);
    if (is_projected) unprojected = arena.take<T>(rows * wide.hidden);
    if (problem.pass == Pass::inference) return;
    d_gates = arena.take<T>(all_gates);
    if (is_projected) dh = arena.take<T>(rows * wide.output);
  }

  T* x = nullptr;
  Real* gates = nullptr;  // a row has both directions': the input's products, and then the activations

  // Each direction has steps + 1 states, and step t goes from state t to t + 1, or the other way. A sequence
  // that does not have a step carries its state across it. `cells` has an LSTM's c, or a GRU's h before it is
  // rounded.
  T* h = nullptr;
  Real* cells = nullptr;

  // The rows of these three are laid out as those of `gates`. Backward data writes only the last two.
  T* unprojected = nullptr;
  T* d_gates = nullptr;
  T* dh = nullptr;
};

template <class T>
class Buffers {
 public:
  using Real = ComputeType<T>;

  // Given null, it only measures.
  Buffers(const Problem& problem, void* workspace, void* reserve) : problem_(problem) {
    Arena work(workspace);
    if (problem.pass == Pass::inference) {
      layers_ = work.take<std::byte>(layer_bytes(0));
    } else {
      Arena kept(reserve);
      key = kept.take<MaskKey>(1);
      first_layer_bytes_ = layer_bytes(0);
      later_layer_bytes_ = layer_bytes(1);
      layers_ = kept.take<std::byte>(bytes_before(problem.network.layers));
      spaces.reserve = kept.bytes();
    }
    lengths = work.take<int>(problem.batch);
    first_rows = work.take<std::int64_t>(problem.steps);
    if (problem.pass == Pass::backward_weights) {
      take_for_weight_gradients(work);
    } else {
      take_for_steps(work);
    }
    spaces.workspace = work.bytes();
  }

  LayerBuffers<T> layer(int number) const {
    Arena arena(layers_ + bytes_before(number));
    return {problem_, number, arena};
  }

  Spaces spaces;
  MaskKey* key = nullptr;
  int* lengths = nullptr;
  std::int64_t* first_rows = nullptr;  // of each step, in the packed layout

  T* weights[3] = {};  // of one layer, by Part; transposed in backward data
  Real* bias = nullptr;
  Real* dy = nullptr;  // of one layer
  Real* dh = nullptr;
  Real* dc = nullptr;

  T* transposed_outputs = nullptr;
  T* transposed_inputs = nullptr;
  Real* partial_sums = nullptr;

 private:
  std::int64_t layer_bytes(int number) const {
    Arena arena;
    const LayerBuffers<T> measured(problem_, number, arena);
    return static_cast<std::int64_t>(arena.bytes());
  }

  std::int64_t bytes_before(int number) const {
    return number == 0 ? 0 : first_layer_bytes_ + (number - 1) * later_layer_bytes_;
  }

  // The largest of measure(matrix) over the layers, of which all but the first are alike.
  template <class Measure>
  std::int64_t largest(std::initializer_list<Part> parts, Measure measure) const {
    std::int64_t most = 0;
    for (const Part part : parts) {
      for (const int number : {0, problem_.network.layers - 1}) {
        const Matrix matrix = padded_matrix(problem_.network, number, part);
        if (matrix.rows > 0) most = std::max<std::int64_t>(most, measure(matrix));
      }
    }
    return most;
  }

  void take_for_steps(Arena& work) {
    const Network wide = padded(problem_.network);
    for (const Part part : {Part::input, Part::recurrent, Part::projection})
      weights[static_cast<int>(part)] =
          work.take<T>(wide.directions * largest({part}, [](const Matrix& m) { return m.elements(); }));
    bias = work.take<Real>(std::int64_t{wide.directions} * slots_of(wide) * wide.hidden);
    if (problem_.batch > kLargestFusedBatch && problem_.type != ElementType::f64) {
      partial_sums = work.take<Real>(
          wide.directions * largest({Part::recurrent, Part::projection}, [&](const Matrix& m) {
            const std::int64_t rows = std::int64_t{m.gates} * m.rows;
            return problem_.pass == Pass::backward_data ? most_step_sums(problem_, m.columns, rows)
                                                        : most_step_sums(problem_, rows, m.columns);
          }));
    }
    if (problem_.pass != Pass::backward_data) return;
    dy = work.take<Real>(problem_.rows() * std::max(wide.input, wide.width_into(1)));
    dh = work.take<Real>(std::int64_t{problem_.batch} * wide.directions * wide.output);
    dc = work.take<Real>(std::int64_t{problem_.batch} * wide.directions * wide.hidden);
  }

  void take_for_weight_gradients(Arena& work) {
    const std::int64_t depth = round_up(problem_.rows(), kWidthMultiple);
    const auto all = {Part::input, Part::recurrent, Part::projection};
    const std::int64_t directions = problem_.network.directions;
    transposed_outputs =
        work.take<T>(depth * directions * slots_of(problem_.network) * padded(problem_.network).hidden);
    transposed_inputs = work.take<T>(depth * largest(all, [](const Matrix& m) { return m.columns; }));
    partial_sums = work.take<Real>(
        directions * largest(all, [&](const Matrix& m) { return gradient_parts(m, depth) * m.elements(); }));
  }

  const Problem& problem_;
  std::byte* layers_ = nullptr;
  std::int64_t first_layer_bytes_ = 0;  // both 0 in inference
  std::int64_t later_layer_bytes_ = 0;
};

}  // namespace dnnshim::rnn
