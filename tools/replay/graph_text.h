#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "core/key.h"
#include "graph/description.h"
#include "graph/engine.h"
#include "graph/tensors.h"

// Reads the fields of a graph's problem string. Each function throws, naming the place, if the text is not
// that.
namespace dnnshim::harness {

graph::Description parse_nodes(const std::string& text);

// Its index is negative for the heuristic's choice.
graph::Engine parse_engine(const std::string& text);

// The memory of each tensor that `text` lists, by its uid.
using TensorValues = std::map<std::int64_t, std::vector<std::byte>>;
TensorValues parse_values(const std::string& text, const std::vector<graph::GraphTensor>& tensors);

}  // namespace dnnshim::harness
