#pragma once

#include "cuda/upload.cuh"
#include "ops/rnn/kernels/copies.cuh"
#include "ops/rnn/kernels/gemm.cuh"
#include "ops/rnn/kernels/persistent.cuh"
#include "ops/rnn/kernels/step.cuh"
#include "ops/rnn/kernels/transpose.cuh"

namespace dnnshim::rnn {

// The launches of one call, a layer at a time. The launcher also has multiply_on_wgmma<T>(gemm).
template <class T, bool kMma, class Launcher>
class Schedule {
 public:
  Schedule(const Plan& plan, const Problem& problem, const Operands& operands, Launcher& launcher)
      : plan_(plan),
        problem_(problem),
        operands_(operands),
        launcher_(launcher),
        net_(problem.network),
        wide_(padded(net_)),
        buffers_(problem, operands.workspace, operands.reserve),
        sequences_{problem.layout, problem.steps, problem.batch, operands.device_lengths} {}

  void run() {
    upload_lengths();
    if (problem_.pass == Pass::backward_data) return backward_data();
    if (problem_.pass == Pass::backward_weights) return backward_weights();
    forward();
  }

 private:
  using Real = cuda::RealFor<T>;

  // ---- Views

  Padding hidden() const { return {net_.hidden, wide_.hidden}; }
  Padding output() const { return {net_.output, wide_.output}; }
  Padding input(int layer) const { return layer == 0 ? Padding{net_.input, wide_.input} : output(); }
  int gate_width() const { return slots_of(net_) * wide_.hidden; }

  // Rows that hold both directions, each with `width` columns.
  template <class V>
  Directed<V> side_by_side(V* data, int width) const {
    return {data, width, std::int64_t{net_.directions} * width};
  }

  template <class V>
  Directed<V> stacked(V* data, std::int64_t rows, int width) const {
    return {data, rows * width, width};
  }

  // The state before each step, or after it.
  template <class V>
  Directed<V> states(V* data, int width, bool is_after) const {
    const int batch = problem_.batch;
    return stacked(data, problem_.rows() + batch, width).from(is_after ? batch : 0, is_after ? 0 : batch);
  }

  // The rows of the step that each direction takes at this turn.
  template <class V>
  Directed<V> at_turn(const Directed<V>& view, int turn) const {
    return view.from(std::int64_t{turn} * problem_.batch,
                     std::int64_t{problem_.steps - 1 - turn} * problem_.batch);
  }

  WeightMap map_of(const Matrix& matrix, std::int64_t direction_stride, Part part, Padding columns) const {
    return {matrix, direction_stride, columns, part == Part::projection ? 1 : slots_of(net_),
            slot_of(net_.cell, part, matrix.gates - 1)};
  }

  WeightMap matrix_map(int layer, Part part) const {
    const Padding columns = part == Part::input       ? input(layer)
                            : part == Part::recurrent ? output()
                                                      : hidden();
    return map_of(net_.matrix(layer, 0, part), net_.matrix_elements(layer), part, columns);
  }

  WeightMap bias_map(int layer, Part part) const {
    return map_of(net_.bias(layer, 0, part), net_.bias_elements(), part, {});
  }

  T* weights(Part part) const { return buffers_.weights[static_cast<int>(part)]; }

  Layer<T> views_of(const LayerBuffers<T>& kept) const {
    const Clip& clip = problem_.clip;
    Bounds<Real> bounds;
    if (clip.is_on)
      bounds = {static_cast<Real>(clip.lowest), static_cast<Real>(clip.highest), true, clip.keeps_nan};
    const bool is_backward = problem_.pass == Pass::backward_data;
    return {
        .cell = net_.cell,
        .is_projected = net_.is_projected(),
        .is_training = problem_.pass != Pass::inference,
        .directions = net_.directions,
        .hidden = hidden(),
        .sequences = sequences_,
        .bounds = bounds,
        .bias = side_by_side(buffers_.bias, gate_width()),
        .recurrent = is_backward ? side_by_side(weights(Part::recurrent), gate_width())
                                 : stacked(weights(Part::recurrent), gate_width(), wide_.output),
        .gates = side_by_side(kept.gates, gate_width()),
        .h_before = states(kept.h, wide_.output, false),
        .h_after = states(kept.h, wide_.output, true),
        .cells_before = states(kept.cells, wide_.hidden, false),
        .cells_after = states(kept.cells, wide_.hidden, true),
        .unprojected = side_by_side(kept.unprojected, wide_.hidden),
        .dy = side_by_side(buffers_.dy, wide_.output),
        .carried_dh = stacked(buffers_.dh, problem_.batch, wide_.output),
        .carried_dc = stacked(net_.cell == Cell::lstm ? buffers_.dc : nullptr, problem_.batch, wide_.hidden),
        .dh = side_by_side(kept.dh, wide_.output),
        .d_gates = side_by_side(kept.d_gates, gate_width())};
  }

  // ---- Launches that the passes share

  template <class Copy>
  void each(std::int64_t rows, int columns, const Copy& copy) {
    launch_each(rows, columns, copy, launcher_);
  }

  void upload_lengths() {
    if (sequences_.lengths != nullptr ||
        std::ranges::count(operands_.lengths, problem_.steps) == problem_.batch)
      return;
    cuda::upload(operands_.lengths, buffers_.lengths, launcher_);
    sequences_.lengths = buffers_.lengths;
    if (problem_.layout != Layout::packed || problem_.pass == Pass::backward_weights) return;
    each(1, problem_.steps, CountRows{{}, buffers_.lengths, problem_.batch, buffers_.first_rows});
    sequences_.first_rows = buffers_.first_rows;
  }

  void multiply(const Gemm<T>& gemm) {
    if constexpr (kMma) {
      if (plan_.uses_wgmma)
        return launcher_.template multiply_on_wgmma<T>({gemm.a, gemm.b, gemm.c, gemm.rows, gemm.columns,
                                                        gemm.depth, gemm.parts, gemm.a_pitch, gemm.b_pitch});
    }
    launch_gemm<kMma>(gemm, launcher_);
  }

  void pack_weights(int layer) {
    const auto* w = static_cast<const T*>(operands_.w);
    for (const Part part : {Part::input, Part::recurrent, Part::projection}) {
      const Matrix matrix = padded_matrix(net_, layer, part);
      const int rows = matrix.gates * matrix.rows;
      const std::int64_t all_rows = std::int64_t{net_.directions} * rows;
      if (problem_.pass == Pass::backward_data && rows > 0) {
        each(all_rows / kWidthMultiple, matrix.columns,
             PackTransposedWeights<T>{{}, w, matrix_map(layer, part), rows, all_rows, weights(part)});
      } else if (rows > 0) {
        each(all_rows, matrix.columns,
             PackWeights<T>{{}, w, matrix_map(layer, part), rows, matrix.columns, weights(part)});
      }
    }
  }

  // From the program's tensors if they are const, and otherwise to them.
  template <class Tensor, class H>
  void copy_states(int layer, Tensor* h, Tensor* c, const Directed<H>& our_h, const Directed<Real>& our_c) {
    using Element = std::conditional_t<std::is_const_v<Tensor>, const T, T>;
    if (!std::is_const_v<Tensor> && h == nullptr && c == nullptr) return;
    const std::int64_t rows = std::int64_t{net_.directions} * problem_.batch;
    const auto of_layer = [&](Tensor* all, int width) {
      return all == nullptr ? nullptr : static_cast<Element*>(all) + layer * rows * width;
    };
    each(rows, wide_.hidden,
         CopyStates<Element, H>{{},
                                {of_layer(h, net_.output), output(), our_h},
                                {of_layer(c, net_.hidden), hidden(), our_c},
                                problem_.batch});
  }

  template <class V>
  void cross_layers(const Directed<V>& source, int lower_layer, V* target) {
    each(problem_.rows(), wide_.width_into(1),
         CrossLayers<V>{{}, source, sequences_, output(), problem_, buffers_.key, lower_layer, target});
  }

  void run_step(const Step<T>& step, const Stepping& shape) {
    if constexpr (kMma) {
      if (shape.gemm_parts > 0) return run_step_as_gemm(step, shape.gemm_parts);
    }
    launch_step<kMma>(step, shape, launcher_);
  }

  void run_step_as_gemm(const Step<T>& step, int most_parts) {
    const int turn = step.turn + step.a_lead;
    const int parts = turn < problem_.steps ? most_parts : 0;
    const std::int64_t batch = problem_.batch;
    for (int direction = 0; parts > 0 && direction < net_.directions; ++direction) {
      multiply({step.a.row(direction, step.layer.row(direction, turn, 0)), step.b.row(direction, 0),
                buffers_.partial_sums + batch * direction * parts * step.columns(), batch, step.columns(),
                step.depth, parts, step.a.pitch, step.b.pitch});
    }
    each(batch * net_.directions, step.units.stride, FinishStep<T>{step, buffers_.partial_sums, parts});
  }

  // Only a projected LSTM has the second step.
  void run_steps(Step<T> first, Step<T> second) {
    const bool is_backward = problem_.pass == Pass::backward_data;
    if (plan_.is_persistent())
      return launch_persistent<kMma>(first.layer, plan_.persistence, is_backward, launcher_);
    for (int done = 0; done < problem_.steps; ++done) {
      first.turn = second.turn = is_backward ? problem_.steps - 1 - done : done;
      run_step(first, plan_.recurrence);
      if (net_.is_projected()) run_step(second, plan_.projection);
    }
  }

  // ---- Forward

  void forward_layer(int layer, const LayerBuffers<T>& kept) {
    const bool is_lstm = net_.cell == Cell::lstm;
    const Layer<T> views = views_of(kept);
    pack_weights(layer);
    each(net_.directions, gate_width(),
         AddBiases<T>{{},
                      static_cast<const T*>(operands_.w),
                      {bias_map(layer, Part::input), bias_map(layer, Part::recurrent)},
                      views.bias});
    copy_states(layer, operands_.hx, is_lstm ? operands_.cx : operands_.hx, at_turn(views.h_before, 0),
                at_turn(views.cells_before, 0));
    if (net_.skips_input_of(layer)) {
      each(problem_.rows(), net_.directions * gate_width(), SpreadInput<T>{{}, kept.x, wide_, kept.gates});
    } else {
      multiply({kept.x, weights(Part::input), kept.gates, problem_.rows(), net_.directions * gate_width(),
                wide_.width_into(layer)});
    }
    const Directed<T> projection = stacked(weights(Part::projection), wide_.output, wide_.hidden);
    run_steps({views, Phase::cell, views.h_before, views.recurrent, wide_.output, hidden()},
              {views, Phase::projection, views.unprojected, projection, wide_.hidden, output()});
    copy_states(layer, operands_.hy, is_lstm ? operands_.cy : nullptr,
                at_turn(views.h_after, problem_.steps - 1), at_turn(views.cells_after, problem_.steps - 1));
  }

  void forward() {
    if (problem_.dropout > 0) each(1, 1, DrawMaskKey{{}, operands_.generator, operands_.seed, buffers_.key});
    each(problem_.rows(), wide_.input,
         ReadSequences<T, T>{
             {}, static_cast<const T*>(operands_.x), sequences_, input(0), 1, buffers_.layer(0).x});
    for (int layer = 0; layer < net_.layers; ++layer) {
      const LayerBuffers<T> kept = buffers_.layer(layer);
      forward_layer(layer, kept);
      const Directed<T> y = states(kept.h, wide_.output, true);
      if (layer + 1 < net_.layers) {
        cross_layers(y, layer, buffers_.layer(layer + 1).x);
      } else {
        each(problem_.rows(), wide_.width_into(1),
             WriteSequences<T, T>{{},
                                  y,
                                  sequences_,
                                  output(),
                                  net_.directions,
                                  static_cast<Real>(problem_.fill),
                                  static_cast<T*>(operands_.y)});
      }
    }
  }

  // ---- Backward data

  // Replaces the gradient of the layer's output with that of its input.
  void backward_layer(int layer, const LayerBuffers<T>& kept) {
    const Layer<T> views = views_of(kept);
    pack_weights(layer);
    copy_states(layer, operands_.dhy, operands_.dcy, views.carried_dh, views.carried_dc);
    const Directed<T> projection = side_by_side(weights(Part::projection), wide_.output);
    const Step<T> initial{views,   Phase::initial_gradient, views.d_gates, views.recurrent, gate_width(),
                          output()};
    Step<T> first = initial;
    first.phase = net_.is_projected() ? Phase::projection_gradient : Phase::cell_gradient;
    first.a_lead = 1;
    run_steps(first, {views, Phase::cell_gradient, views.dh, projection, wide_.output, hidden()});
    if (operands_.dhx != nullptr && !plan_.is_persistent()) run_step(initial, plan_.recurrence);
    copy_states(layer, operands_.dhx, operands_.dcx, views.carried_dh, views.carried_dc);
    if (net_.skips_input_of(layer)) {
      each(problem_.rows(), wide_.hidden, SumGates<T>{{}, kept.d_gates, wide_, buffers_.dy});
    } else {
      multiply({kept.d_gates, weights(Part::input), buffers_.dy, problem_.rows(), wide_.width_into(layer),
                net_.directions * gate_width()});
    }
  }

  void backward_data() {
    each(problem_.rows(), wide_.width_into(1),
         ReadSequences<T, Real>{
             {}, static_cast<const T*>(operands_.dy), sequences_, output(), net_.directions, buffers_.dy});
    for (int layer = net_.layers - 1; layer >= 0; --layer) {
      backward_layer(layer, buffers_.layer(layer));
      if (layer > 0 && problem_.dropout > 0)
        cross_layers(side_by_side(buffers_.dy, wide_.output), layer - 1, buffers_.dy);
    }
    each(problem_.rows(), wide_.input,
         WriteSequences<T, Real>{
             {}, {buffers_.dy, 0, wide_.input}, sequences_, input(0), 1, 0, static_cast<T*>(operands_.dx)});
  }

  // ---- Backward weights

  std::int64_t padded_rows() const { return round_up(problem_.rows(), kWidthMultiple); }

  void transpose(const T* source, std::int64_t pitch, int columns, T* target) {
    using Turn = Transpose<T>;
    each(ceil_div(padded_rows(), Turn::kDown * Turn::kSide), columns / Turn::kSide * Turn::kDown,
         Turn{source, pitch, sequences_, target, padded_rows()});
  }

  // The partial sums have `rows` rows for each of these directions.
  void write_gradient(const WeightMap& map, int first_direction, int directions, int rows, int columns,
                      int parts) {
    const std::int64_t all_rows = std::int64_t{directions} * rows;
    each(all_rows, columns,
         WriteGradient<T>{{},
                          buffers_.partial_sums,
                          parts,
                          all_rows * columns,
                          rows,
                          columns,
                          map,
                          first_direction,
                          problem_.adds_gradient,
                          static_cast<T*>(operands_.dw)});
  }

  // From what went in, and the transposed gradient of what came out. Both directions have the same x.
  void sum_gradient(int layer, Part part, const Directed<T>& inputs) {
    const Matrix matrix = padded_matrix(net_, layer, part);
    const int rows = matrix.gates * matrix.rows;
    const int together = part == Part::input ? net_.directions : 1;
    for (int direction = 0; rows > 0 && direction < net_.directions; direction += together) {
      const int parts = static_cast<int>(ceil_div(gradient_parts(matrix, padded_rows()), together));
      transpose(inputs.row(direction, 0), inputs.pitch, matrix.columns, buffers_.transposed_inputs);
      multiply({buffers_.transposed_outputs + padded_rows() * direction * rows, buffers_.transposed_inputs,
                buffers_.partial_sums, std::int64_t{together} * rows, matrix.columns, padded_rows(), parts});
      write_gradient(matrix_map(layer, part), direction, together, rows, matrix.columns, parts);
    }
  }

  void sum_bias_gradients(int layer) {
    if (!net_.has_input_bias && !net_.has_recurrent_bias) return;
    launcher_.template run<row_sum_kernel<T>>(
        net_.directions * gate_width(), RowSums<T>::kThreads, 0,
        RowSums<T>{buffers_.transposed_outputs, padded_rows(), buffers_.partial_sums});
    for (const Part part : {Part::input, Part::recurrent}) {
      if (const WeightMap map = bias_map(layer, part); map.matrix.rows > 0)
        write_gradient(map, 0, net_.directions, gate_width(), 1, 1);
    }
  }

  void backward_weights() {
    const auto transpose_outputs = [&](const T* outputs, int width) {
      transpose(outputs, net_.directions * width, net_.directions * width, buffers_.transposed_outputs);
    };
    for (int layer = 0; layer < net_.layers; ++layer) {
      const LayerBuffers<T> kept = buffers_.layer(layer);
      transpose_outputs(kept.d_gates, gate_width());
      sum_bias_gradients(layer);
      sum_gradient(layer, Part::input, {kept.x, 0, wide_.width_into(layer)});
      sum_gradient(layer, Part::recurrent, states(kept.h, wide_.output, false));
      if (!net_.is_projected()) continue;
      transpose_outputs(kept.dh, wide_.output);
      sum_gradient(layer, Part::projection, side_by_side(kept.unprojected, wide_.hidden));
    }
  }

  const Plan& plan_;
  const Problem& problem_;
  const Operands& operands_;
  Launcher& launcher_;
  const Network& net_;
  Network wide_;
  Buffers<T> buffers_;
  Sequences sequences_;
};

template <class T, class Launcher>
void launch_as(const Plan& plan, const Problem& problem, const Operands& operands, Launcher& launcher) {
  if constexpr (!std::is_same_v<T, double>) {
    if (plan.uses_mma) return Schedule<T, true, Launcher>(plan, problem, operands, launcher).run();
  }
  Schedule<T, false, Launcher>(plan, problem, operands, launcher).run();
}

template <class Launcher>
void launch_kernels(const Plan& plan, const Problem& problem, const Operands& operands, Launcher& launcher) {
  switch (problem.type) {
    case ElementType::f16: return launch_as<__half>(plan, problem, operands, launcher);
    case ElementType::bf16: return launch_as<__nv_bfloat16>(plan, problem, operands, launcher);
    case ElementType::f32: return launch_as<float>(plan, problem, operands, launcher);
    default: return launch_as<double>(plan, problem, operands, launcher);
  }
}

}  // namespace dnnshim::rnn
