#pragma once

#include <atomic>
#include <optional>
#include <type_traits>

#include "core/handle.h"
#include "forward/real_function.h"
#include "forward/translator.h"

// The short way into the real library. A framework's calls find our code cold, so each further function on
// the way costs cache misses.
namespace dnnshim::forward {

// False if the argument is an object of ours whose twin must first be made or refreshed.
template <class Parameter>
bool to_current_twin(Parameter& argument) {
  static_assert(!std::is_same_v<Parameter, cudnnSoftmaxAlgorithm_t>, "DNNSHIM_SOFTMAX may have to change it");
  if constexpr (std::is_same_v<Parameter, cudnnHandle_t> || OurDescriptor<Parameter>) {
    if (argument == nullptr) return true;
    if (!argument->twin.is_current.load(std::memory_order_acquire)) return false;
    argument = static_cast<Parameter>(argument->twin.object);
  }
  return true;
}

// For a function that writes to no descriptor of ours. Gives nothing, and calls nothing, unless all is ready.
template <class... Parameters>
std::optional<cudnnStatus_t> call_directly(const RealSymbol& real, Parameters... arguments) {
  const auto function = reinterpret_cast<cudnnStatus_t (*)(Parameters...)>(real.address_if_known());
  if (function == nullptr || !(to_current_twin(arguments) && ...)) return std::nullopt;
  return function(arguments...);
}

}  // namespace dnnshim::forward
