#pragma once

#include <cstddef>
#include <string>

#include "core/status.h"

namespace dnnshim::forward {

// A process has one real cuDNN, and keeps it to the end.
struct RealLibrary {
  void* handle = nullptr;
  std::string description;  // its version and path
  std::size_t version = 0;
};

// Null until load_real_library has succeeded.
const RealLibrary* real_library() noexcept;

// NOT_SUPPORTED, with the cause and the cure, if there is none or the settings forbid it.
Status load_real_library();

// The same, for callers that carry on without one.
const RealLibrary* real_library_if_available() noexcept;

// For cudnnCreate. A search is slow, so from then on that function gives up at its first failure.
void search_once_more() noexcept;

// Null if no library is loaded, or it lacks the function.
void* find_real_function(const char* name) noexcept;

}  // namespace dnnshim::forward
