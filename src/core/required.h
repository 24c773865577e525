#pragma once

#include <initializer_list>

#include "core/status.h"

namespace dnnshim {

struct NamedPointer {
  const char* name;
  const void* pointer;
};

// BAD_PARAM, naming the first pointer that is null.
inline Status require_non_null(std::initializer_list<NamedPointer> arguments) {
  for (const NamedPointer& argument : arguments) {
    if (argument.pointer == nullptr) return bad_param(argument.name, " is null");
  }
  return {};
}

}  // namespace dnnshim
