#pragma once

#include <cudnn.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "observe/invocation.h"

// What the trace, the profile, the NaN watch and the recording know about one compute call.
namespace dnnshim::observe {

struct TensorUse {
  std::string name;               // as in the problem string: lower case, digits and underscores
  const void* address = nullptr;  // of the first element
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  std::vector<std::int64_t> dims;
  std::vector<std::int64_t> strides;  // in elements
  bool is_read = false;
  bool is_written = false;
  bool has_undefined_parts = false;  // such as the padding of short sequences, so it is not watched
};

// Waits for the call's stream, then copies the program's memory. False if it cannot, as under graph capture.
using ReadMemory = std::function<bool(void* to, const void* from, std::size_t bytes)>;

struct Call {
  std::string operation;  // the first word of the problem string
  std::string fields;     // the rest of it, each as " key=value"
  std::vector<TensorUse> tensors;
  bool is_replayable = false;  // whether the harness takes the problem
  std::string summary;         // stands for a long problem string in tables; may be empty

  // More fields, from values in the program's memory such as sequence lengths. As that waits for the GPU, it
  // is asked only of a call that is about to be saved, and its answer does not make problems distinct.
  std::function<std::string(const ReadMemory&)> saved_fields;

  std::string problem() const { return operation + fields; }
  std::string label() const { return summary.empty() ? problem() : summary; }
};

// Fills in `call` before it runs, and returns false if it cannot. The arguments have not been checked yet.
using Decoder = bool(const Invocation& invocation, Call& call);

}  // namespace dnnshim::observe
