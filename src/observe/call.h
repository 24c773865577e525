#pragma once

#include <cudnn.h>

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/field_list.h"
#include "observe/invocation.h"

// What the trace, the profile, the NaN watch and the recording know about one compute call.
namespace dnnshim::observe {

// Waits for the call's stream, then copies the program's memory. False if it cannot, as under graph capture.
using ReadMemory = std::function<bool(void* to, const void* from, std::size_t bytes)>;

struct Call {
  std::string operation;  // the first word of the problem string
  std::string fields;     // the rest of it, each as " key=value"
  std::vector<TensorUse> tensors;
  bool is_replayable = false;  // whether the harness takes the problem
  bool takes_masks = false;    // see subject.h
  bool reads_history = false;  // likewise
  std::string summary;         // stands for a long problem string in tables; may be empty
  Explainer explain;           // may be empty

  // Maps a tensor's name to the name of its saved file, where the two differ.
  std::map<std::string, std::string> file_names;

  // More fields, from values in the program's memory such as sequence lengths. As that waits for the GPU, it
  // is asked only of a call that is about to be saved, and its answer does not make problems distinct.
  std::function<std::string(const ReadMemory&)> saved_fields;

  // False, with nothing changed, if the list is no problem string.
  bool take(FieldList&& list) {
    if (!list.ok()) return false;
    fields = list.text();
    operation = std::move(list.operation);
    tensors = std::move(list.tensors);
    explain = std::move(list.explain);
    return is_replayable = true;
  }

  std::string problem() const { return operation + fields; }
  std::string label() const { return summary.empty() ? problem() : summary; }
};

// Fills in `call` before it runs, and returns false if it cannot. The arguments have not been checked yet.
using Decoder = bool(const Invocation& invocation, Call& call);

}  // namespace dnnshim::observe
