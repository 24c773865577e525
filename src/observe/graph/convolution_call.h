#pragma once

#include <array>
#include <string>

#include "observe/call.h"
#include "observe/graph/engine.h"
#include "observe/graph/tensors.h"
#include "ops/convolution/problem.h"

namespace dnnshim::observe::graph {

// A convolution as either API states it, not yet checked.
struct StatedConvolution {
  convolution::Direction direction = convolution::Direction::forward;
  std::array<GraphTensor, convolution::kTensors> tensors;
  Integers pads_before;
  Integers pads_after;
  Integers strides;
  Integers dilations;
  std::int64_t compute_type = CUDNN_DATA_FLOAT;
  convolution::Math math = convolution::Math::standard;
  bool flips_filter = false;
  bool is_legacy = false;
  std::string engine;  // empty if it is not known
  double alpha = 1;
  double beta = 0;
};

// Fills in all but the addresses. False, with `call` untouched, if no convolution problem says the same.
bool describe(const StatedConvolution& stated, Call& call);

// The same for a graph of one convolution and nothing else. `uids` gets those of the call's tensors.
bool describe_plain_convolution(const Description& graph, const Engine& engine, Call& call, Integers& uids);

// The graph API has no math type, so the engine that the program chose stands for what it allows.
convolution::Math math_of(const Engine& engine, int data_type);

TensorUse use_of(const GraphTensor& tensor, std::string name);

}  // namespace dnnshim::observe::graph
