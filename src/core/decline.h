#pragma once

#include "core/status.h"

namespace dnnshim {

// For a mistake that cuDNN lets pass. A program that got away with it is still served by the real library.
inline Status tolerated_by_cudnn(Status status) {
  return status.ok() ? status : Status(status.code(), status.message(), Status::Source::declined);
}

// For what cuDNN nearly always refuses with BAD_PARAM. The real library has the last word.
template <class... Parts>
Status likely_bad_param(const Parts&... cause) {
  return tolerated_by_cudnn(bad_param(cause...));
}

// For a mistake that cuDNN refuses with a kind of NOT_SUPPORTED.
inline Status as_not_supported(Status status, cudnnStatus_t code = CUDNN_STATUS_NOT_SUPPORTED) {
  return status.ok() ? status : Status(code, status.message(), Status::Source::declined);
}

}  // namespace dnnshim
