#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "observe/graph/description.h"

namespace dnnshim::observe::graph {

// 0 for a type that we don't know. An element of less than a byte counts as one.
int element_bytes(int data_type);
bool is_floating(int data_type);

// Whether elements of this type can be written as numbers in a problem string.
bool has_plain_values(int data_type);

// Whether an operation writes the tensor that it names in this attribute.
bool is_output_of(const Node& operation, int attribute);

// A tensor that needs an address in the variant pack.
struct GraphTensor {
  std::int64_t uid = 0;
  int type = CUDNN_DATA_FLOAT;
  Integers dims;
  Integers strides;
  std::int64_t alignment = 0;
  std::int64_t vector_count = 1;
  bool is_by_value = false;  // in host memory
  bool is_ragged = false;
  bool is_reordered = false;
  // Both hold where an operation that we don't know uses it.
  bool is_read = false;  // before the graph writes it
  bool is_written = false;

  std::string name() const;

  // Elements from the first to the last. 0 if the strides are negative or make no sense.
  std::int64_t span() const;
  std::int64_t bytes() const { return span() * vector_count * element_bytes(type); }

  // Whether each dimension lies outside those of smaller strides, so that no two elements overlap.
  bool is_nested() const;
};

GraphTensor tensor_of(const Node& node);
std::vector<GraphTensor> tensors_of(const Description& description);

// The largest input, by which a graph is named. Null if there is no tensor.
const GraphTensor* main_tensor(const std::vector<GraphTensor>& tensors);

// Empty if the graph can be built and run again from its description alone.
std::string why_not_replayable(const Description& description);

}  // namespace dnnshim::observe::graph
