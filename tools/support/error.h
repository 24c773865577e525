#pragma once

#include <stdexcept>

#include "core/text.h"

namespace dnnshim::harness {

// Stops the command with exit status 2. The text is all that the user sees, so it names the cure.
class Error : public std::runtime_error {
 public:
  template <class... Parts>
  explicit Error(const Parts&... parts) : std::runtime_error(concat(parts...)) {}
};

}  // namespace dnnshim::harness
