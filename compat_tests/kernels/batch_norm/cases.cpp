#include "kernels/batch_norm/cases.h"

#include "core/tensor_argument.h"

namespace dnnshim::batch_norm::test {

Geometry Case::geometry() const {
  alignas(kVectorBytes) static std::array<char, 64> memory;
  Operands operands;
  operands.tensors.fill(&memory.at(static_cast<std::size_t>(misalignment) * size_of(problem.type)));
  operands.tensors[kGate] = &memory.at(misalignment);
  if (saves) operands.saved_mean = memory.data();
  return make_geometry(problem, operands).value();
}

std::int64_t Case::span(int tensor) const {
  std::int64_t last = 0;
  for (int d = 0; d < problem.shape.rank; ++d)
    last += (problem.shape.dims[d] - 1) * problem.strides[tensor][d];
  return last + 1;
}

std::string Case::name() const {
  return concat("pass ", problem.pass, " type ", problem.type, " mode ", problem.mode, " fusion ",
                problem.fusion, ' ', to_text(problem.shape), " strides ", problem.strides[kX][0], ',',
                problem.strides[kX][1], " offset ", misalignment, " beta ", problem.beta != 0 ? "yes" : "no",
                " saves ", int{saves});
}

std::vector<std::vector<std::int64_t>> Case::channels(int tensor) const {
  std::vector<std::vector<std::int64_t>> offsets;
  for (std::int64_t element = 0; element < problem.shape.elements(); ++element) {
    std::size_t channel = 0;
    std::int64_t offset = 0;
    std::int64_t rest = element;
    for (int d = problem.shape.rank - 1; d >= 0; rest /= problem.shape.dims[d--]) {
      channel += rest % problem.shape.dims[d] * problem.parameter_strides[d];
      offset += rest % problem.shape.dims[d] * problem.strides[tensor][d];
    }
    if (channel >= offsets.size()) offsets.resize(channel + 1);
    offsets[channel].push_back(offset);
  }
  return offsets;
}

Case make_case(Pass pass, ElementType type, Layout layout, std::array<std::int64_t, 4> dims, Mode mode) {
  const auto [n, c, h, w] = dims;
  const Strides nchw{(layout == Layout::sliced ? round_up(c + 1, 8) : c) * h * w, h * w, w, 1};
  const Strides nhwc{c * h * w, 1, w * c, c};
  Case made;
  Problem& problem = made.problem;
  problem.pass = pass;
  problem.mode = mode;
  problem.type = type;
  problem.shape = {4, {n, c, h, w}};
  problem.strides.fill(layout == Layout::nhwc || layout == Layout::mixed ? nhwc : nchw);
  if (layout == Layout::mixed) problem.strides[kX] = nchw;
  problem.parameter_strides = mode == Mode::spatial ? Strides{0, 1, 0, 0} : Strides{0, h * w, w, 1};
  problem.epsilon = 1e-3;
  problem.average_factor = 0.25;
  return made;
}

std::vector<Case> small_cases() {
  std::vector<Case> cases;
  for (const Pass pass : {Pass::inference, Pass::training, Pass::backward}) {
    for (const ElementType type : {ElementType::f16, ElementType::bf16, ElementType::f32, ElementType::f64}) {
      const auto add = [&](Layout layout, std::array<std::int64_t, 4> dims, int misalignment = 0,
                           Mode mode = Mode::spatial) {
        cases.push_back(make_case(pass, type, layout, dims, mode));
        cases.back().misalignment = misalignment;
      };
      add(Layout::nchw, {1, 3, 1, 1});
      add(Layout::nchw, {3, 7, 4, 8});
      add(Layout::nchw, {9, 3, 72, 72});
      add(Layout::nchw, {150, 16, 7, 7});
      add(Layout::nchw, {37, 6, 14, 14});
      add(Layout::nchw, {70, 16, 1, 2});
      add(Layout::nchw, {5, 3, 33, 35});
      add(Layout::sliced, {7, 5, 45, 47});
      add(Layout::nhwc, {9, 24, 23, 23});
      add(Layout::nhwc, {4, 64, 25, 25});
      add(Layout::nhwc, {5, 200, 9, 11});
      add(Layout::nhwc, {4, 3, 31, 37});
      add(Layout::nhwc, {8, 3, 21, 23});
      add(Layout::nhwc, {4, 58, 5, 9});
      add(Layout::nchw, {16, 1, 30, 31});
      add(Layout::nhwc, {3, 40, 5, 7}, 1);
      add(Layout::mixed, {6, 5, 13, 17});
      add(Layout::nchw, {5, 6, 4, 10}, 0, Mode::per_activation);
      add(Layout::nhwc, {5, 6, 3, 7}, 0, Mode::per_activation);
    }
  }
  return cases;
}

}  // namespace dnnshim::batch_norm::test
