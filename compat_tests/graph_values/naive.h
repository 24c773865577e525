#pragma once

#include "graph_values/array.h"

// Operations as their definitions have them.
namespace dnnshim::test::naive {

// One number for each spatial dimension.
struct Window {
  Dims before;
  Dims after;
  Dims stride;
  Dims dilation;
  bool flips = false;
};

Dims convolved_dims(const Dims& x, const Dims& w, const Window& window);

// Visits the indices of x, w and y of every product.
void for_each_product(const Dims& x, const Dims& w, const Window& window,
                      const std::function<void(const Dims&, const Dims&, const Dims&)>& visit);
Array convolve(const Array& x, const Array& w, const Window& window);

// Visits the indices of x and y of every element that is in a window, in row-major order.
void for_each_tap(const Dims& x, const Dims& size, const Window& window,
                  const std::function<void(const Dims&, const Dims&)>& visit);

// Both have four dimensions. Neighbouring heads of `a` share one of `b`.
Array matmul(const Array& a, const Array& b);

// Elements that map to the same index of `statistics` are normalised together. Each of its dimensions divides
// that of x.
struct Norm {
  Norm(const Array& x, const Array& scale, const Array& bias, const Dims& statistics, double epsilon,
       bool is_centred = true);

  Array mean;
  Array variance;
  Array inverse_deviation;
  Array y;
};

// The gradient of the sum of dy * f(), by central differences in `argument`, which f must read.
Array gradient(Array& argument, const Array& dy, const std::function<Array()>& f);

}  // namespace dnnshim::test::naive
