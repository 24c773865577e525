#include "ops/softmax/cpu.h"

#include <cstddef>
#include <cstdint>

#include "core/host_element.h"
#include "core/index_map.h"
#include "ops/softmax/reference.h"

namespace dnnshim::softmax {
namespace {

// Finds element i of a row of one tensor.
class RowLayout {
 public:
  RowLayout(const Problem& problem, int tensor) {
    for (int d = 0; d < problem.shape.rank; ++d) {
      (problem.is_row_dimension(d) ? within_ : between_)
          .append(problem.shape.dims[d], problem.strides[tensor][d]);
    }
  }

  std::int64_t rows() const { return between_.size(); }
  std::int64_t length() const { return within_.size(); }
  std::int64_t start(std::int64_t row) const { return between_.offset(row); }
  std::int64_t step(std::int64_t i) const { return within_.offset(i); }

 private:
  IndexMap between_;
  IndexMap within_;
};

template <class Element>
auto row_reader(const void* data, const RowLayout& layout, std::int64_t row) {
  return [data, &layout, start = layout.start(row)](std::int64_t i) {
    return load_element<Element>(data, start + layout.step(i));
  };
}

// Element i is computed from element i of the inputs just before it is written, so in place is safe.
template <class Element, class Result>
void write_row(const Problem& problem, void* output, const RowLayout& layout, std::int64_t row,
               Result result) {
  using Real = ComputeType<Element>;
  const std::int64_t start = layout.start(row);
  for (std::int64_t i = 0; i < layout.length(); ++i) {
    const std::int64_t offset = start + layout.step(i);
    const auto old_output = [=] { return load_element<Element>(output, offset); };
    store_element<Element>(output, offset,
                           reference::blend(static_cast<Real>(problem.alpha), result(i),
                                            static_cast<Real>(problem.beta), old_output));
  }
}

template <class Element>
void run_forward(const Problem& problem, const Operands& operands) {
  const RowLayout y_layout(problem, kOutput);
  const RowLayout x_layout(problem, 1);
  for (std::int64_t row = 0; row < y_layout.rows(); ++row) {
    const auto x = row_reader<Element>(operands.inputs[0], x_layout, row);
    const reference::ForwardRow<ComputeType<Element>> softmax(problem.algorithm, y_layout.length(), x);
    write_row<Element>(problem, operands.output, y_layout, row,
                       [&](std::int64_t i) { return softmax(x(i)); });
  }
}

template <class Element>
void run_backward(const Problem& problem, const Operands& operands) {
  const RowLayout dx_layout(problem, kOutput);
  const RowLayout y_layout(problem, 1);
  const RowLayout dy_layout(problem, 2);
  for (std::int64_t row = 0; row < dx_layout.rows(); ++row) {
    const auto y = row_reader<Element>(operands.inputs[0], y_layout, row);
    const auto dy = row_reader<Element>(operands.inputs[1], dy_layout, row);
    const reference::BackwardRow<ComputeType<Element>> gradient(problem.algorithm, dx_layout.length(), y, dy);
    write_row<Element>(problem, operands.output, dx_layout, row,
                       [&](std::int64_t i) { return gradient(y(i), dy(i)); });
  }
}

}  // namespace

void run_on_cpu(const Problem& problem, const Operands& operands) {
  dispatch_host_element(problem.type, [&]<class Element>(Element) {
    if (problem.direction == Direction::forward) {
      run_forward<Element>(problem, operands);
    } else {
      run_backward<Element>(problem, operands);
    }
  });
}

}  // namespace dnnshim::softmax
