#pragma once

#include "core/status.h"

namespace dnnshim {

// For a mistake that cuDNN lets pass. A program that got away with it is still served by the real library.
inline Status tolerated_by_cudnn(Status status) {
  return status.ok() ? status : Status(status.code(), status.message(), Status::Source::declined);
}

// For a mistake that cuDNN calls NOT_SUPPORTED.
inline Status as_not_supported(Status status) {
  return status.ok() ? status : not_supported(status.message());
}

}  // namespace dnnshim
