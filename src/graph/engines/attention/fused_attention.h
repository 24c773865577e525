#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "graph/engines/attention/host_scalars.h"
#include "ops/attention/problem.h"

namespace dnnshim::graph {

// A graph that the fused attention kernels compute, however a client spelt it.
struct FusedAttention {
  struct Bindings {
    int data = -1;
    int offsets = -1;

    bool operator==(const Bindings&) const = default;
  };

  // It keeps key - query >= bound, or <= bound.
  struct MaskScalars {
    enum class Side : std::uint8_t { none, left, right } side = Side::none;
    bool is_strict = false;
    HostSum bound;
    ValueId fill = kAbsent;
  };

  attention::Problem problem;  // without addresses or scalars
  std::array<Bindings, attention::kPorts> bindings;
  std::array<MaskScalars, attention::kMostMasks> masks;
  HostProduct scale, statistics_factor, value_factor, score_factor, dbias_factor, dp_factor, delta_factor;
  ValueId seed = kAbsent;  // unless it is in device memory
  ValueId offset = kAbsent;

  // A frontend that is asked for repeatable bits leaves out the tensor in which cuDNN sums dQ.
  bool has_dq_sums = false;

  // Those that take no matrix product, such as the sinks' gradient, are left to the plain engine.
  std::vector<Output> other_outputs;

  // Whether a causal mask or a sliding window limits the keys of a query.
  bool is_banded() const {
    return std::ranges::any_of(masks,
                               [](const MaskScalars& mask) { return mask.side != MaskScalars::Side::none; });
  }

  attention::Problem bind(const Lowered& graph, std::span<void* const> addresses) const;
};

// Nothing unless the match accounts for every output. On failure, `why_not` gets the reason.
std::optional<FusedAttention> match_attention(const Lowered& graph, Status* why_not = nullptr);

// As in "dQ".
std::string_view name_of(attention::Port port);

}  // namespace dnnshim::graph
