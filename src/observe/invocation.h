#pragma once

#include <cudnn.h>

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>

namespace dnnshim::observe {

// The bits of one argument. Every parameter of the API fits in 64.
class Argument {
 public:
  template <class Value>
  explicit Argument(Value value) {
    static_assert(std::is_trivially_copyable_v<Value> && sizeof(Value) <= sizeof bits_);
    std::memcpy(&bits_, &value, sizeof(Value));
  }

  template <class Value>
  Value as() const {
    Value value;
    std::memcpy(&value, &bits_, sizeof(Value));
    return value;
  }

 private:
  std::uint64_t bits_ = 0;
};

// A call as the program made it. Handles and tensor descriptors are ours (core/handle.h and
// core/tensor_descriptor.h), and every other object belongs to the real library.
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
