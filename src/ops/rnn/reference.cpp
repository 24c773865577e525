#include "ops/rnn/reference.h"

#include <algorithm>
#include <cmath>

namespace dnnshim::rnn::reference {
namespace {

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double clipped(const Clip& clip, double c) {
  if (!clip.is_on) return c;
  return std::isnan(c) && !clip.keeps_nan ? clip.lowest : std::clamp(c, clip.lowest, clip.highest);
}

std::int64_t record_length(const Network& net) {
  return std::max(net.input, net.width_into(1)) + 2 * std::int64_t{net.output} +
         (3 + 4 * net.gates()) * std::int64_t{net.hidden};
}

}  // namespace

// The tape of one step of one sequence.
struct Model::Record {
  double* x;
  double* h_before;
  double* c_before;
  double* gates;  // after their activations
  double* sizes;  // of the terms of each gate
  double* inner;  // the LSTM's cell, the GRU's recurrent candidate, or a plain cell's sum
  double* unprojected;
  double* dh;
  double* d_input;  // gradients of the two products, which differ in a GRU
  double* d_recurrent;
};

Model::Model(const Problem& problem, std::span<const int> lengths, MaskKey key, double* tape,
             Rounding& rounding)
    : problem_(problem),
      net_(problem.network),
      lengths_(lengths),
      key_(key),
      tape_(tape),
      rounding_(rounding) {}

std::int64_t Model::tape_length(const Problem& problem) {
  return problem.steps * problem.state_rows() * record_length(problem.network);
}

Model::Record Model::record(Unit unit, std::int64_t row) const {
  double* next = tape_ + (state_row(unit, 0) * problem_.steps + row) * record_length(net_);
  const auto take = [&next](int count) { return (next += count) - count; };
  const int all_gates = net_.gates() * net_.hidden;
  return {take(net_.width_into(unit.layer)),
          take(net_.output),
          take(net_.hidden),
          take(all_gates),
          take(all_gates),
          take(net_.hidden),
          take(net_.hidden),
          take(net_.output),
          take(all_gates),
          take(all_gates)};
}

std::int64_t Model::row_at(Unit unit, int sequence, int turn) const {
  return std::int64_t{unit.direction == 0 ? turn : lengths_[sequence] - 1 - turn} * problem_.batch + sequence;
}

std::int64_t Model::state_row(Unit unit, int sequence) const {
  return (std::int64_t{unit.layer} * net_.directions + unit.direction) * problem_.batch + sequence;
}

void Model::drop_out(int layer, Values& sequence) {
  const int width = net_.width_into(1);
  for (std::int64_t i = 0; problem_.dropout > 0 && i < std::ssize(sequence); ++i) {
    const double kept = sequence[i] * (1 / (1 - problem_.dropout));
    sequence[i] = is_kept(problem_, key_, layer, i / width, static_cast<int>(i % width))
                      ? rounding_.stored(kept, kept)
                      : 0;
  }
}

// A matrix with no rows stands for a skipped input. Adds the size of each sum's terms to `sizes`, if given.
Values Model::multiply(const Values& w, const Matrix& matrix, const Matrix& bias, const double* vector,
                       double* sizes) {
  Values results(std::int64_t{matrix.gates} * (matrix.rows > 0 ? matrix.rows : net_.hidden));
  for (std::int64_t r = 0; r < std::ssize(results); ++r) {
    double sum = bias.rows > 0 ? w[bias.offset + r] : 0;
    double squares = sum * sum;
    if (matrix.rows == 0) {
      sum += vector[r % net_.hidden];
      squares += sum * sum;
    } else {
      const double* row = &w[matrix.offset + r * matrix.columns];
      for (int k = 0; k < matrix.columns; ++k) {
        const double term = row[k] * vector[k];
        sum += term;
        squares += term * term;
      }
    }
    results[r] = rounding_.sum(sum, squares, matrix.columns);
    if (sizes != nullptr) sizes[r] += std::sqrt(squares);
  }
  return results;
}

Values Model::multiply_transposed(const Values& w, const Matrix& matrix, const double* vector) {
  Values sums(matrix.columns);
  Values squares(matrix.columns);
  const int rows = matrix.gates * (matrix.rows > 0 ? matrix.rows : net_.hidden);
  double* sum = sums.data();
  double* square = squares.data();
  for (std::int64_t r = 0; r < rows; ++r) {
    if (matrix.rows == 0) {
      sum[r % net_.hidden] += vector[r];
      square[r % net_.hidden] += vector[r] * vector[r];
      continue;
    }
    const double* row = &w[matrix.offset + r * matrix.columns];
    for (int k = 0; k < matrix.columns; ++k) {
      const double term = row[k] * vector[r];
      sum[k] += term;
      square[k] += term * term;
    }
  }
  for (int k = 0; k < matrix.columns; ++k) sum[k] = rounding_.sum(sum[k], square[k], rows);
  return sums;
}

void Model::step_forward(const Values& w, Unit unit, const Record& step, double* h, double* c) {
  const int n = net_.hidden;
  std::copy_n(h, net_.output, step.h_before);
  std::copy_n(c, n, step.c_before);
  std::fill_n(step.sizes, net_.gates() * n, 0);
  const auto product = [&](Part part, const double* vector, double* sizes) {
    return multiply(w, net_.matrix(unit.layer, unit.direction, part),
                    net_.bias(unit.layer, unit.direction, part), vector, sizes);
  };
  const Values from_x = product(Part::input, step.x, step.sizes);
  const Values from_h = product(Part::recurrent, h, step.sizes);
  for (int u = 0; u < n; ++u) {
    const auto sum = [&](int gate) { return from_x[gate * n + u] + from_h[gate * n + u]; };
    const auto keep = [&](int gate, double value) {
      return step.gates[gate * n + u] = rounding_.stored(value, value);
    };
    double& result = step.unprojected[u];
    if (net_.cell == Cell::lstm) {
      const double input = keep(0, sigmoid(sum(0)));
      const double kept = keep(1, sigmoid(sum(1))) * clipped(problem_.clip, c[u]);
      const double added = input * keep(2, std::tanh(sum(2)));
      c[u] = step.inner[u] = rounding_.stored(kept + added, std::hypot(kept, added));
      result = keep(3, sigmoid(sum(3))) * std::tanh(clipped(problem_.clip, c[u]));
      result = rounding_.stored(result, result);
    } else if (net_.cell == Cell::gru) {
      step.inner[u] = from_h[2 * n + u];
      const double reset = keep(0, sigmoid(sum(0)));
      const double update = keep(1, sigmoid(sum(1)));
      const double candidate = keep(2, std::tanh(from_x[2 * n + u] + reset * step.inner[u]));
      result = rounding_.stored((1 - update) * candidate + update * h[u], std::hypot(candidate, h[u]));
    } else {
      step.inner[u] = sum(0);
      result = keep(0, net_.cell == Cell::tanh ? std::tanh(sum(0)) : sum(0) < 0 ? 0 : sum(0));
    }
  }
  if (net_.is_projected()) {
    std::ranges::copy(product(Part::projection, step.unprojected, nullptr), h);
  } else {
    std::copy_n(step.unprojected, n, h);
  }
}

Tensors Model::forward(const Values& w, Tensors given) {
  const int output_width = net_.width_into(1);
  for (int layer = 0; layer < net_.layers; ++layer) {
    const int width = net_.width_into(layer);
    Values output(problem_.rows() * output_width);
    for (Unit unit{layer, 0}; unit.direction < net_.directions; ++unit.direction) {
      for (int b = 0; b < problem_.batch; ++b) {
        double* h = &given.h[state_row(unit, b) * net_.output];
        for (int turn = 0; turn < lengths_[b]; ++turn) {
          const std::int64_t row = row_at(unit, b, turn);
          const Record step = record(unit, row);
          std::copy_n(&given.sequence[row * width], width, step.x);
          step_forward(w, unit, step, h, &given.c[state_row(unit, b) * net_.hidden]);
          std::copy_n(h, net_.output, &output[(row * net_.directions + unit.direction) * net_.output]);
        }
      }
    }
    if (layer + 1 < net_.layers) drop_out(layer, output);
    given.sequence = std::move(output);
  }
  return given;
}

void Model::lstm_backward(const Record& step, int u, double dm, double& dc) {
  const std::int64_t n = net_.hidden;
  const double input = step.gates[u];
  const double forget = step.gates[n + u];
  const double candidate = step.gates[2 * n + u];
  const double output = step.gates[3 * n + u];
  const Clip& clip = problem_.clip;
  const auto passes = [&](double c) {
    return !clip.is_on || rounding_.passes(std::min(c - clip.lowest, clip.highest - c), 1 + std::abs(c));
  };
  const double squashed = std::tanh(clipped(clip, step.inner[u]));
  const double from_h = passes(step.inner[u]) ? dm * output * (1 - squashed * squashed) : 0;
  dc = rounding_.stored(dc + from_h, std::hypot(dc, dm * output));
  step.d_input[u] = dc * candidate * input * (1 - input);
  step.d_input[n + u] = dc * clipped(clip, step.c_before[u]) * forget * (1 - forget);
  step.d_input[2 * n + u] = dc * input * (1 - candidate * candidate);
  step.d_input[3 * n + u] = dm * squashed * output * (1 - output);
  dc = passes(step.c_before[u]) ? dc * forget : 0;
}

// Takes dh and dc back through one step, and gives the gradient of its input.
Values Model::step_backward(const Values& w, Unit unit, const Record& step, double* dh, double* dc) {
  const int n = net_.hidden;
  const auto product = [&](Part part, const double* vector) {
    return multiply_transposed(w, net_.matrix(unit.layer, unit.direction, part), vector);
  };
  std::copy_n(dh, net_.output, step.dh);
  const Values dm = net_.is_projected() ? product(Part::projection, dh) : Values(dh, dh + n);
  for (int u = 0; u < n; ++u) {
    const double first = step.gates[u];
    if (net_.cell == Cell::lstm) {
      lstm_backward(step, u, dm[u], dc[u]);
    } else if (net_.cell == Cell::gru) {
      const double update = step.gates[n + u];
      const double candidate = step.gates[2 * n + u];
      step.d_input[2 * n + u] = dm[u] * (1 - update) * (1 - candidate * candidate);
      step.d_input[n + u] = dm[u] * (step.h_before[u] - candidate) * update * (1 - update);
      step.d_input[u] = step.d_input[2 * n + u] * step.inner[u] * first * (1 - first);
    } else if (net_.cell == Cell::tanh) {
      step.d_input[u] = dm[u] * (1 - first * first);
    } else {
      step.d_input[u] = rounding_.passes(step.inner[u], step.sizes[u]) ? dm[u] : 0;
    }
  }
  for (int k = 0; k < net_.gates() * n; ++k) {
    step.d_input[k] = rounding_.stored(step.d_input[k], step.d_input[k]);
    step.d_recurrent[k] =
        step.d_input[k] * (net_.cell == Cell::gru && k >= 2 * n ? step.gates[k - 2 * n] : 1);
  }
  std::ranges::copy(product(Part::recurrent, step.d_recurrent), dh);
  for (int u = 0; net_.cell == Cell::gru && u < n; ++u) dh[u] += dm[u] * step.gates[n + u];
  return product(Part::input, step.d_input);
}

Tensors Model::backward_data(const Values& w, Tensors given) {
  for (int layer = net_.layers - 1; layer >= 0; --layer) {
    if (layer + 1 < net_.layers) drop_out(layer, given.sequence);
    const int width = net_.width_into(layer);
    Values dx(problem_.rows() * width);
    for (Unit unit{layer, 0}; unit.direction < net_.directions; ++unit.direction) {
      for (int b = 0; b < problem_.batch; ++b) {
        double* dh = &given.h[state_row(unit, b) * net_.output];
        for (int turn = lengths_[b] - 1; turn >= 0; --turn) {
          const std::int64_t row = row_at(unit, b, turn);
          const double* dy = &given.sequence[(row * net_.directions + unit.direction) * net_.output];
          for (int k = 0; k < net_.output; ++k)
            dh[k] = rounding_.stored(dh[k] + dy[k], std::hypot(dh[k], dy[k]));
          const Values share =
              step_backward(w, unit, record(unit, row), dh, &given.c[state_row(unit, b) * net_.hidden]);
          for (int k = 0; k < width; ++k) dx[row * width + k] += share[k];
        }
      }
    }
    given.sequence = std::move(dx);
  }
  return given;
}

// The gradients of one matrix and its bias: outer products of its input and its output's gradient.
void Model::sum_gradients(int layer, int direction, Part part, Values& dw) {
  for (const bool is_bias : {false, true}) {
    const Matrix matrix = is_bias ? net_.bias(layer, direction, part) : net_.matrix(layer, direction, part);
    if (matrix.rows == 0) continue;
    Values squares(matrix.elements());
    double* square = squares.data();
    double* sum = &dw[matrix.offset];
    constexpr double kOne = 1;
    for (std::int64_t row = 0; row < problem_.rows(); ++row) {
      if (row / problem_.batch >= lengths_[row % problem_.batch]) continue;
      const Record step = record({layer, direction}, row);
      const double* out = part == Part::input       ? step.d_input
                          : part == Part::recurrent ? step.d_recurrent
                                                    : step.dh;
      const double* in = part == Part::input       ? step.x
                         : part == Part::recurrent ? step.h_before
                                                   : step.unprojected;
      if (is_bias) in = &kOne;
      for (std::int64_t r = 0, i = 0; i < std::ssize(squares); ++r) {
        for (int k = 0; k < matrix.columns; ++k, ++i) {
          const double term = out[r] * in[k];
          sum[i] += term;
          square[i] += term * term;
        }
      }
    }
    for (std::int64_t i = 0; i < std::ssize(squares); ++i)
      sum[i] = rounding_.sum(sum[i], square[i], problem_.rows());
  }
}

Values Model::backward_weights() {
  Values dw(net_.weight_elements());
  for (int layer = 0; layer < net_.layers; ++layer) {
    for (int direction = 0; direction < net_.directions; ++direction) {
      for (const Part part : {Part::input, Part::recurrent, Part::projection})
        sum_gradients(layer, direction, part, dw);
    }
  }
  return dw;
}

}  // namespace dnnshim::rnn::reference
