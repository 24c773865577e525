#include "ops/convolution/cpu.h"

#include <vector>

#include "core/host_element.h"
#include "core/index_map.h"
#include "ops/convolution/reference.h"

namespace dnnshim::convolution {
namespace {

using reference::Element;

// Elements of any type as doubles.
struct Access {
  explicit Access(ElementType type) {
    dispatch_host_element(type, [this]<class Stored>(Stored) {
      load = [](const void* data, std::int64_t offset) -> double {
        return load_element<Stored>(data, offset);
      };
      store = [](void* data, std::int64_t offset, double value) {
        store_element<Stored>(data, offset, static_cast<ComputeType<Stored>>(value));
      };
    });
  }

  double (*load)(const void* data, std::int64_t offset) = nullptr;
  void (*store)(void* data, std::int64_t offset, double value) = nullptr;
};

// Positions past the rank are 0.
std::int64_t offset_of(const Element& element, const Strides& strides) {
  std::int64_t offset = element.outer * strides[0] + element.channel * strides[1];
  for (int a = 0; a < kMaxAxes; ++a) offset += element.at[a] * strides[2 + a];
  return offset;
}

template <class Visit>
void for_each_element(const Shape& shape, Visit visit) {
  Element element;
  for (element.outer = 0; element.outer < shape.dims[0]; ++element.outer) {
    for (element.channel = 0; element.channel < shape.dims[1]; ++element.channel) {
      do {
        visit(element);
      } while (reference::detail::advance(shape, element));
    }
  }
}

double finish(const Problem& problem, const Operands& operands, const Element& element, double sum) {
  const auto value_of = [&](const Addend& addend, ElementType type) {
    return Access(type).load(addend.data, offset_of(element, addend.strides));
  };
  double value = problem.alpha * sum;
  if (problem.beta != 0) value += problem.beta * value_of(operands.prior, problem.output_type());
  if (operands.bias.data != nullptr) value += value_of(operands.bias, problem.bias_type());
  return operands.relu && value <= 0 ? 0 : value;
}

}  // namespace

void run_on_cpu(const Problem& problem, const Operands& operands) {
  const Access access(problem.type);
  const int output = problem.output();
  const Shape shape = problem.shape(output);
  const auto factor = [&](int tensor, const Element& element) {
    return tensor == output
               ? 1
               : access.load(operands.tensors[tensor], offset_of(element, problem.strides[tensor]));
  };

  // All are found before any is written, since the output may lie on an input.
  std::vector<double> values;
  values.reserve(shape.elements());
  for_each_element(shape, [&](const Element& element) {
    double sum = 0;
    reference::for_each_term(problem, element, [&](const Element& x, const Element& w, const Element& y) {
      sum += factor(kImage, x) * factor(kFilter, w) * factor(kResult, y);
    });
    values.push_back(finish(problem, operands, element, sum));
  });
  const Access result(problem.output_type());
  auto value = values.begin();
  for_each_element(shape, [&](const Element& element) {
    result.store(operands.output, offset_of(element, problem.strides[output]), *value++);
  });
}

void run_on_cpu(const BiasGradient& gradient, const void* dy, void* db) {
  const Access access(gradient.type);
  IndexMap terms;
  for (int d = 0; d < gradient.shape.rank; ++d) {
    if (d != 1) terms.append(gradient.shape.dims[d], gradient.dy_strides[d]);
  }
  for (std::int64_t k = 0; k < gradient.shape.dims[1]; ++k) {
    double sum = 0;
    for (std::int64_t i = 0; i < terms.size(); ++i)
      sum += access.load(dy, k * gradient.dy_strides[1] + terms.offset(i));
    double value = gradient.alpha * sum;
    if (gradient.beta != 0) value += gradient.beta * access.load(db, k * gradient.db_stride);
    access.store(db, k * gradient.db_stride, value);
  }
}

void write_columns_on_cpu(const Problem& problem, const void* image, void* columns) {
  const Access access(problem.type);
  Shape rows = problem.shape(kFilter);
  rows.dims[0] = 1;
  rows.dims[1] = problem.channels;
  Shape positions = problem.shape(kResult);
  positions.dims[1] = 1;
  std::int64_t next = 0;
  for_each_element(rows, [&](const Element& tap) {
    for_each_element(positions, [&](const Element& position) {
      Element source{position.outer, tap.channel};
      const bool is_inside = reference::detail::locate_image(problem, position, tap, source);
      access.store(columns, next++,
                   is_inside ? access.load(image, offset_of(source, problem.strides[kImage])) : 0);
    });
  });
}

}  // namespace dnnshim::convolution
