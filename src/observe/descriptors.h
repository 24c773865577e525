#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/argument.h"
#include "observe/call.h"

// Reading the descriptors among a call's arguments: ours directly, and the real library's through its
// getters.
namespace dnnshim::observe {

bool describes_tensor(ParameterKind kind);

// The type, dimensions and strides. Nothing for a descriptor that is null or unset.
std::optional<TensorUse> read_tensor(const Invocation& invocation, std::size_t position, ParameterKind kind);

// Fields for a descriptor of the kind `pooling`, `activation` or `rnn`.
std::string descriptor_fields(const Invocation& invocation, std::size_t position, std::string_view kind);

// The name at that place in a|b|c, or else the number.
std::string enumerator_word(std::string_view names, int value);

}  // namespace dnnshim::observe
