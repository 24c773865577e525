#pragma once

#include <span>

#include "graph/lowered.h"

// Scalars made of constants and tensors passed by value. They are known only when a plan is executed.
namespace dnnshim::graph {

bool is_host_scalar(const Lowered& graph, ValueId id);
double host_value(const Lowered& graph, ValueId id, std::span<void* const> addresses);

// The bits of a constant, or of a tensor passed by value.
std::uint64_t host_bits(const Lowered& graph, ValueId id, std::span<void* const> addresses);

// Each scalar with its exponent, which is 1 or -1.
struct HostProduct {
  std::vector<std::pair<ValueId, int>> factors;

  void multiply_by(const HostProduct& other);
  double value(const Lowered& graph, std::span<void* const> addresses) const;
  bool operator==(const HostProduct& other) const;
};

// Each scalar with its sign.
struct HostSum {
  std::vector<std::pair<ValueId, int>> terms;

  double value(const Lowered& graph, std::span<void* const> addresses) const;
};

}  // namespace dnnshim::graph
