#pragma once

#include <cudnn.h>

#include <cstddef>
#include <span>
#include <string_view>

#include "core/argument.h"

namespace dnnshim::observe {

using dnnshim::Argument;

// A call as the program made it. Handles, tensor descriptors and the types in core/descriptors
// are ours, and every other object belongs to the real library.
struct Invocation {
  std::string_view function;
  std::span<const Argument> arguments;
  cudaStream_t stream = nullptr;  // of the handle, in a compute call

  // The real library's function of this name, or null. Calls through it are not observed.
  void* (*find_real)(const char* name) = nullptr;

  template <class Value>
  Value argument(std::size_t index) const {
    return arguments[index].as<Value>();
  }
};

}  // namespace dnnshim::observe

#define DNNSHIM_REAL(invocation, name) reinterpret_cast<decltype(&name)>((invocation).find_real(#name))
