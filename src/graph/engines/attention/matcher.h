#pragma once

#include "graph/engines/attention/fused_attention.h"
#include "graph/lowering/builder.h"

namespace dnnshim::graph {

// Follows data flow back from a graph's outputs, and fills in a FusedAttention. What it does not understand
// it refuses through support().
class AttentionMatcher {
 public:
  explicit AttentionMatcher(const Lowered& graph);

  // In match_passes.cpp.
  FusedAttention match();

 private:
  using Port = attention::Port;

  struct Product {
    HostProduct scalars;
    std::vector<ValueId> tensors;
  };

  struct Lengths {
    int binding = -1;
    std::int64_t stride = 0;
    bool is_cumulative = false;

    bool operator==(const Lengths&) const = default;
  };

  // A sum of a score's coordinates, lengths and scalars.
  struct Affine {
    int queries = 0;
    int keys = 0;
    std::vector<std::pair<Lengths, int>> lengths;
    HostSum scalars;
    int steps = 0;
  };

  const Value& at(ValueId id) const { return graph_.values[id]; }

  // In match_operands.cpp. Conversions between floating types only permit rounding, so these look past them.
  ValueId unconverted(ValueId id) const;
  const Value& expect(ValueId id, int mode, const char* what) const;
  Product product_of(ValueId id) const;
  bool take_mask(Product& product);
  Shape take_input(Port port, ValueId id, bool is_transposed = false);
  Shape take_pages(Port port, const Value& load);
  void take_output(Port port, const Output& output);
  void take_tensor(Port port, int binding, const Shape& shape, const Raggedness& layout, ValueId offsets);
  void take_per_head(Port port, ValueId id);
  Lengths lengths_of(ValueId id) const;
  const Value& matmul_with(ValueId id, const Lengths& rows, const Lengths& columns,
                           const Lengths& depth) const;

  // In match_scores.cpp.
  void take_scores(ValueId id);
  void take_dot_products(ValueId id);
  void take_addend(ValueId id);
  void take_condition(ValueId id, ValueId fill, int depth = 0);
  void add_to(Affine& sum, ValueId id, int sign) const;
  ValueId under_padded_rows(ValueId id, double fill) const;

  // In match_passes.cpp.
  void take_forward(const Output& output);
  void take_softmax(ValueId id);
  void take_row_output(const Output& output);
  void take_gradient(const Output& output);
  void take_weights(Product& product);
  HostProduct take_score_gradient(Product product);
  bool is_scratch(const Output& output) const;
  bool has_only_ragged_queries() const;
  ValueId summed_over_heads(ValueId id) const;
  const Value& row_reduction(ValueId id, int mode) const;

  const Lowered& graph_;
  std::vector<bool> follows_matmul_;
  FusedAttention fused_;
  attention::Problem& problem_ = fused_.problem;
  Lengths query_lengths_;
  Lengths key_lengths_;

  // Each is matched once, and known again by its place in the graph.
  ValueId dropout_ = kAbsent;
  ValueId weights_ = kAbsent;
  ValueId maximum_ = kAbsent;
  ValueId sum_ = kAbsent;
  ValueId difference_ = kAbsent;  // dP - delta
  ValueId delta_ = kAbsent;
  bool has_score_factor_ = false;
  bool drops_dp_ = false;
  bool drops_weights_ = false;
};

}  // namespace dnnshim::graph
