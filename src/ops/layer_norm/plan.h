#pragma once

#include <optional>

#include "core/device_facts.h"
#include "core/element_type.h"

// Layer and RMS norm over packed rows, each of which is read once and kept in registers.
namespace dnnshim::layer_norm {

struct Problem {
  ElementType type = ElementType::f32;
  bool is_backward = false;
  bool is_centred = true;          // false for RMS norm
  bool has_f32_parameters = true;  // else they, and their gradients, have the problem's type
  std::int64_t rows = 1;
  int width = 1;
};

// Those that are null are left out. Statistics are in f32.
struct Operands {
  const void* x = nullptr;
  const void* dy = nullptr;
  void* result = nullptr;  // y, or dx
  const void* scale = nullptr;
  const void* bias = nullptr;
  float* mean = nullptr;
  float* inverse_deviation = nullptr;
  void* dscale = nullptr;
  void* dbias = nullptr;
  const float* epsilon_in_memory = nullptr;
  float epsilon = 0;
};

// A thread keeps a few chunks of a row. Backward it also keeps their sums for dscale and dbias.
inline constexpr int kChunk = 8;
inline constexpr int kForwardChunks = 4;
inline constexpr int kFewestBackwardChunks = 2;  // which leave registers for the scale
inline constexpr int kMostBackwardChunks = 3;
inline constexpr int kMostThreads = 512;

// The kernel that adds those sums up has a warp's width of columns a block.
inline constexpr int kSumWarps = 32;

struct Plan {
  int chunks = 0;
  int row_threads = 0;  // a power of two up to a warp, or the whole block
  int threads = 0;
  int blocks = 0;
  int sum_blocks = 0;                // 0 for the forward pass
  std::int64_t workspace_bytes = 0;  // with room to align it

  // Each takes every this many rows.
  constexpr std::int64_t groups() const { return std::int64_t{blocks} * (threads / row_threads); }
};

// Nothing if a row is too wide.
std::optional<Plan> make_plan(const Problem& problem, const DeviceFacts& facts);

// What a kernel is given.
struct Arguments {
  Arguments(const Problem& given, const Operands& bound, const Plan& planned, void* workspace);

  Problem problem;
  Operands operands;
  Plan plan;
  float* partials;  // for each group, its sums for dscale and then for dbias
  bool has_vectors;
};

}  // namespace dnnshim::layer_norm
