#include <algorithm>
#include <cmath>

#include "core/integer_math.h"
#include "operations/common/images.h"
#include "operations/convolution/family.h"

namespace dnnshim::harness {
namespace {

using convolution::Axis;

// What the CPU backend can afford.
constexpr double kMostProducts = 4e8;

struct Widths {
  std::int64_t groups = 1;
  std::int64_t channels = 1;  // of one group
  std::int64_t filters = 1;
};

std::int64_t draw_width(Random& random, std::int64_t largest) {
  const std::int64_t width = draw_size(random, largest);
  return random.percent(60) && largest >= 8 ? round_up(width, 8) : width;
}

// Each family of kernels serves one of these kinds of layer.
Widths draw_widths(Random& random, std::int64_t elements) {
  const std::int64_t largest = std::min<std::int64_t>(elements, random.percent(90) ? 160 : 1100);
  const std::int64_t kind = random.between(0, 99);
  if (kind < 22) return {draw_width(random, largest), 1, random.pick({1, 1, 1, 1, 1, 1, 2, 3})};
  if (kind < 37) return {1, random.pick({1, 2, 3, 3, 3, 4}), draw_width(random, largest)};
  if (kind < 50) {
    const std::int64_t width = random.pick({2, 4, 4, 8, 8, 16});
    return {draw_width(random, std::clamp<std::int64_t>(largest / width, 1, 40)), width,
            random.percent(80) ? width : random.between(1, 17)};
  }
  const auto wide = [&] { return draw_width(random, largest) + (largest >= 32 && kind < 80 ? 16 : 0); };
  const std::int64_t groups = random.percent(80) ? 1 : random.between(2, 5);
  const std::int64_t channels = wide();
  return {groups, channels, wide()};
}

Axis draw_usual_axis(Random& random, bool is_depthwise) {
  Axis axis;
  axis.window = is_depthwise ? random.pick({3, 3, 5, 7}) : random.pick({1, 1, 1, 3, 3, 3, 5, 7});
  axis.stride = random.percent(axis.window == 1 ? 15 : 33) ? 2 : 1;
  axis.pad_before = random.percent(80) ? axis.window / 2 : 0;
  return axis;
}

Axis draw_odd_axis(Random& random, std::int64_t size) {
  Axis axis;
  axis.window =
      random.percent(85) ? random.between(1, 7) : draw_size(random, std::min<std::int64_t>(size, 60));
  axis.stride = random.percent(15) ? axis.window : random.pick({1, 1, 1, 2, 2, 3, 5});
  axis.dilation = random.pick({1, 1, 1, 2, 2, 3, 4});
  axis.pad_before =
      random.between(0, random.percent(85) ? (axis.window - 1) * axis.dilation : axis.window + 3);
  return axis;
}

convolution::Problem draw_layer(Random& random, std::int64_t elements) {
  const Widths widths = draw_widths(random, elements);
  convolution::Problem layer;
  layer.groups = widths.groups;
  layer.channels = widths.groups * widths.channels;
  layer.filters = widths.groups * widths.filters;
  layer.axis_count = random.pick({1, 2, 2, 2, 2, 2, 2, 2, 2, 3, 3});
  std::int64_t left = std::max<std::int64_t>(elements / std::max(layer.channels, layer.filters), 1);
  layer.batch = draw_size(random, random.percent(85) ? std::min<std::int64_t>(left / 16 + 1, 32) : left);
  left = std::max<std::int64_t>(left / layer.batch, 1);

  const bool is_usual = random.percent(70);
  const Axis usual = draw_usual_axis(random, widths.channels == 1);
  for (int a = 0; a < layer.axis_count; ++a) {
    std::int64_t size = 1;
    while (std::pow(size + 1, layer.axis_count - a) <= static_cast<double>(left)) ++size;
    if (a + 1 < layer.axis_count && random.percent(25)) size = draw_size(random, left);
    left /= size;
    if (size >= 4 && random.percent(55)) size -= size % 4;
    Axis& axis = layer.axes[a] = is_usual ? usual : draw_odd_axis(random, size);
    axis.pad_after = axis.pad_before;
    axis.size = std::max(size, (axis.window - 1) * axis.dilation + 1 - 2 * axis.pad_before);
  }
  // Rounding the sizes down has lost elements.
  const std::int64_t larger =
      std::max(layer.shape(convolution::kImage).elements(), layer.shape(convolution::kResult).elements());
  layer.batch = std::max(layer.batch, ceil_div(elements, larger / layer.batch));
  return layer;
}

bool is_affordable(const convolution::Problem& layer, std::int64_t elements) {
  const auto size = [&](int tensor) { return static_cast<double>(layer.shape(tensor).elements()); };
  const double taps = size(convolution::kFilter) / static_cast<double>(layer.filters);
  const double largest =
      std::max({size(convolution::kImage), size(convolution::kFilter), size(convolution::kResult)});
  return size(convolution::kResult) * taps <= kMostProducts &&
         largest <= 16.0 * static_cast<double>(elements) + 200;
}

}  // namespace

convolution::Problem draw_convolution_layer(Random& random, std::int64_t elements, Fields& fields) {
  // Few problems come near the largest size, and in half of those the output is the smaller tensor.
  if (elements > kLargestRandomProblem / 2) elements = kLargestRandomProblem;
  convolution::Problem layer = draw_layer(random, elements);
  while (!is_affordable(layer, elements)) layer = draw_layer(random, elements);
  const auto set_axes = [&](const char* key, std::int64_t Axis::*field) {
    Integers values;
    for (int a = 0; a < layer.axis_count; ++a) values.push_back(layer.axes[a].*field);
    if (std::ranges::min(values) == std::ranges::max(values)) values.resize(1);
    fields.values[key] = joined(values);
  };
  fields.values["dims"] = joined(dims_of(layer.shape(convolution::kImage)));
  set_axes("window", &Axis::window);
  set_axes("pad", &Axis::pad_before);
  set_axes("stride", &Axis::stride);
  set_axes("dilation", &Axis::dilation);
  if (random.percent(20)) fields.values["flip"] = "yes";
  fields.values["type"] =
      random.pick({"f32", "f32", "f32", "f32", "f16", "f16", "f16", "bf16", "bf16", "f64"});
  fields.values["layout"] = random.pick({"nchw", "nhwc"});
  return layer;
}

std::string draw_convolution_pattern(Random& random) {
  if (random.percent(88)) return random.pick({"normal", "normal", "normal", "unit", "unit", "ties", "ramp"});
  return random.pick({"spiked", "spiked", "masked", "row:nan/1/0", "row:inf/1/0"});
}

void draw_convolution(Random& random, std::int64_t elements, const Words& names, Fields& fields) {
  auto& values = fields.values;
  const convolution::Problem layer = draw_convolution_layer(random, elements, fields);
  values["filters"] = std::to_string(layer.filters);
  values["groups"] = std::to_string(layer.groups);
  values["math"] = random.pick({"default", "default", "default", "tensor", "tensor", "fma"});
  values["data"] = draw_convolution_pattern(random);
  if (fields.has("api")) values["api"] = "legacy";
  if (random.percent(50)) values["engine"] = random.pick({"0", "0", "0", "1", "1", "1", "2", "3", "4", "5"});
  draw_blend(random, fields);
  if (random.percent(40)) {
    draw_placement(random, {names[convolution::kImage]}, dims_of(layer.shape(convolution::kImage)), fields);
    draw_placement(random, {names[convolution::kResult]}, dims_of(layer.shape(convolution::kResult)), fields);
    if (random.percent(20)) values[names[convolution::kFilter] + ".strides"] = random.pick({"nchw", "nhwc"});
    if (random.percent(15)) values[names[convolution::kFilter] + ".offset"] = random.pick({"1", "2", "4"});
  }
  if (names[convolution::kResult] == "y" && random.percent(8)) {
    values["type"] = "int8";
    values["alpha"] = "0.03125";  // or most results would saturate
  }
  if (!fields.has("activation")) return;
  values["activation"] = random.pick({"relu", "relu", "identity"});
  if (random.percent(50)) values["beta"] = random.pick({"1", "0.5"});
  if (random.percent(30)) {
    values["inplace"] = "yes";
  } else {
    values["z.strides"] = random.percent(85) ? values["y.strides"] : random.pick({"nchw", "nhwc"});
  }
}

}  // namespace dnnshim::harness
