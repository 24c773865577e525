#pragma once

#include <array>
#include <cstdint>

#include "core/integer_math.h"
#include "ops/convolution/problem.h"

// Each direction as an implicit GEMM for each group. Its M, K and N are rows, terms and columns:
//   output[row, column] = the sum over terms of gathered[row, term] * plain[column, term]
//
//   direction        rows              terms             columns   gathered  plain
//   forward          image, position   channel, tap      filter    x         w
//   data gradient    image, position   filter, tap       channel   dy        w
//   filter gradient  channel, tap      image, position   filter    x         dy
//
// Kernels and CPU tests call the same functions.
namespace dnnshim::convolution::general {

// Evenly spaced positions or taps along one axis.
struct Progression {
  std::int64_t count = 1;
  std::int64_t first = 0;  // index in the plain tensor or the output
  std::int64_t step = 1;
  std::int64_t origin = 0;  // what the first adds to the coordinate in the gathered tensor
  std::int64_t coord_step = 0;
};

// The GEMM's M or K dimension.
struct GemmDimension {
  std::int64_t outers = 1;  // images, channels or filters
  std::array<Progression, kMaxAxes> axes{};
  bool outers_are_inside = false;  // they vary fastest

  constexpr std::int64_t size() const { return outers * axes[0].count * axes[1].count * axes[2].count; }
};

// A row or a term, decoded.
struct GemmIndex {
  std::int64_t outer = 0;
  std::array<std::int64_t, kMaxAxes> index{};
  std::array<std::int64_t, kMaxAxes> coord{};
};

constexpr GemmIndex locate(const GemmDimension& dimension, std::int64_t number) {
  GemmIndex entry;
  if (dimension.outers_are_inside) {
    const std::int64_t rest = number / dimension.outers;
    entry.outer = number - rest * dimension.outers;
    number = rest;
  }
  for (int a = kMaxAxes - 1; a >= 0; --a) {
    const Progression& steps = dimension.axes[a];
    const std::int64_t rest = steps.count == 1 ? number : number / steps.count;
    const std::int64_t place = number - rest * steps.count;
    entry.index[a] = steps.first + place * steps.step;
    entry.coord[a] = steps.origin + place * steps.coord_step;
    number = rest;
  }
  entry.outer += number;
  return entry;
}

// A tensor's strides. An offset far out in the padding may wrap around.
struct View {
  std::uint64_t outer = 0;
  std::array<std::uint64_t, kMaxAxes> axes{};
  std::uint64_t column = 0;
  std::uint64_t group = 0;

  constexpr std::uint64_t offset(std::int64_t outer_index,
                                 const std::array<std::int64_t, kMaxAxes>& at) const {
    return outer_index * outer + at[0] * axes[0] + at[1] * axes[1] + at[2] * axes[2];
  }
};

// A strided data gradient is one GEMM for each *phase*: the positions with one remainder by the stride, which
// all use the same taps.
struct Phases {
  Axis axis;
  std::int64_t count = 1;
  std::int64_t tap_step = 1;
  bool flips_filter = false;

  constexpr void select_phase(std::int64_t phase, Progression& positions, Progression& taps) const {
    positions = {ceil_div(axis.size - phase, axis.stride), phase, axis.stride, 0, 1};
    taps = {0};
    for (std::int64_t tap = 0; tap < std::min(tap_step, axis.window); ++tap) {
      const std::int64_t distance = phase + axis.pad_before - tap * axis.dilation;
      if (distance % axis.stride != 0) continue;
      taps = {ceil_div(axis.window - tap, tap_step), flips_filter ? axis.window - 1 - tap : tap,
              flips_filter ? -tap_step : tap_step, distance / axis.stride,
              -tap_step * axis.dilation / axis.stride};
      return;
    }
  }
};

struct Gemm {
  GemmDimension rows;  // of the first phase, which has the most
  GemmDimension terms;
  std::int64_t columns = 1;
  std::int64_t groups = 1;
  std::array<Phases, kMaxAxes> phases{};
  std::array<std::uint32_t, kMaxAxes> extent{};  // of the gathered tensor
  int gathered_tensor = kImage;
  int plain_tensor = kFilter;
  View gathered_by_row;
  View gathered_by_term;
  View plain;

  constexpr std::int64_t phase_count() const { return phases[0].count * phases[1].count * phases[2].count; }

  // Sets one axis of the rows and the terms to that of a phase.
  constexpr void enter_phase(std::int64_t phase, int a, GemmDimension& phase_rows,
                             GemmDimension& phase_terms) const {
    if (phases[a].axis.stride == 1) return;
    for (int inner = a + 1; inner < kMaxAxes; ++inner) phase /= phases[inner].count;
    phases[a].select_phase(phase % phases[a].count, phase_rows.axes[a], phase_terms.axes[a]);
  }
};

Gemm gemm_of(const Problem& problem);

// A view of the output, or of a tensor of its shape. Its columns are counted through all groups.
View output_view(const Problem& problem, const Strides& strides);

}  // namespace dnnshim::convolution::general
