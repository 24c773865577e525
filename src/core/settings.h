#pragma once

#include <cstdint>

#include "core/status.h"

namespace dnnshim {

enum class Backend : std::uint8_t { cuda, cpu };

// What the DNNSHIM_* variables said when a handle was created.
struct Settings {
  Backend backend = Backend::cuda;
  bool accurate_softmax = false;
};

// Fails on an unknown value, listing the valid ones. Case is ignored, and empty means unset.
Status read_settings(Settings& settings);

}  // namespace dnnshim
