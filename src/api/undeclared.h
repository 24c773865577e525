#pragma once

#include <cudnn.h>

#include "core/status.h"

// cuDNN exports these without declaring them. Their parameters are unknown, which is harmless to a function
// that ignores them all.
extern "C" {
cudnnStatus_t cudnnGetBackdoor();
cudnnStatus_t cudnnGetRNNDropoutLocationsInternal();
cudnnStatus_t cudnnSetBackdoor();
cudnnStatus_t cudnnSetBackdoorEx();
}

namespace dnnshim::api {

// Any argument might be one of our objects, which the real library would take for its own.
inline Status refuse_undeclared() {
  return {CUDNN_STATUS_NOT_SUPPORTED, "no header declares this function, so dnnshim cannot forward it"};
}

}  // namespace dnnshim::api
