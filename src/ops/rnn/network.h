#pragma once

#include <cstdint>

namespace dnnshim::rnn {

// In the order of cudnnRNNMode_t. An LSTM's gates are input, forget, candidate and output, and a GRU's are
// reset, update and candidate.
enum class Cell : std::uint8_t { relu, tanh, lstm, gru };

// What a matrix multiplies. Each gate has one of the first two, and maybe a bias with it.
enum class Part : std::uint8_t { input, recurrent, projection };

// Where the matrices of all gates lie, one under another, in elements from the start of the weight space. A
// bias has one column.
struct Matrix {
  std::int64_t offset = 0;
  int rows = 0;  // of one gate; 0 if the network has no such matrix
  int columns = 0;
  int gates = 1;

  constexpr std::int64_t gate_elements() const { return std::int64_t{rows} * columns; }
  constexpr std::int64_t elements() const { return gates * gate_elements(); }
};

// The sizes of an RNN, and cuDNN's layout of its weights: the matrices of every layer and direction, with no
// gaps, and then their biases.
struct Network {
  Cell cell = Cell::lstm;
  int input = 0;
  int hidden = 0;
  int output = 0;  // of one direction; below `hidden` if it is projected
  int layers = 0;
  int directions = 1;
  bool skips_input = false;  // the first layer adds x to every gate as it is
  bool has_input_bias = true;
  bool has_recurrent_bias = true;

  constexpr int gates() const { return cell == Cell::lstm ? 4 : cell == Cell::gru ? 3 : 1; }
  constexpr bool is_projected() const { return output != hidden; }
  constexpr bool skips_input_of(int layer) const { return layer == 0 && skips_input; }
  constexpr int width_into(int layer) const { return layer == 0 ? input : directions * output; }

  constexpr Matrix matrix(int layer, int direction, Part part) const {
    Matrix found = shape(layer, part);
    found.offset = matrices_before(layer) + direction * matrix_elements(layer);
    if (part != Part::input) found.offset += shape(layer, Part::input).elements();
    if (part == Part::projection) found.offset += shape(layer, Part::recurrent).elements();
    return found;
  }

  constexpr Matrix bias(int layer, int direction, Part part) const {
    const bool exists = part == Part::input ? has_input_bias : part == Part::recurrent && has_recurrent_bias;
    const std::int64_t first =
        matrices_before(layers) + (std::int64_t{layer} * directions + direction) * bias_elements();
    const bool is_second = part == Part::recurrent && has_input_bias;
    return {first + (is_second ? bias_elements() / 2 : 0), exists ? hidden : 0, 1, gates()};
  }

  // Counts one direction of one layer.
  constexpr std::int64_t matrix_elements(int layer) const {
    return shape(layer, Part::input).elements() + shape(layer, Part::recurrent).elements() +
           shape(layer, Part::projection).elements();
  }
  constexpr std::int64_t bias_elements() const {
    return std::int64_t{hidden} * gates() * (int{has_input_bias} + int{has_recurrent_bias});
  }

  constexpr std::int64_t weight_elements() const { return bias(layers, 0, Part::input).offset; }

 private:
  constexpr Matrix shape(int layer, Part part) const {
    if (part == Part::input) return {0, skips_input_of(layer) ? 0 : hidden, width_into(layer), gates()};
    if (part == Part::recurrent) return {0, hidden, output, gates()};
    return {0, is_projected() ? output : 0, hidden, 1};
  }

  constexpr std::int64_t matrices_before(int layer) const {
    return layer == 0 ? 0 : directions * (matrix_elements(0) + (layer - 1) * matrix_elements(1));
  }
};

}  // namespace dnnshim::rnn
