#pragma once

#include <cudnn.h>

// cuDNN exports these without declaring them. Their parameters are unknown, which is harmless to a function
// that ignores them all.
extern "C" {
cudnnStatus_t cudnnGetBackdoor();
cudnnStatus_t cudnnGetRNNDropoutLocationsInternal();
cudnnStatus_t cudnnSetBackdoor();
cudnnStatus_t cudnnSetBackdoorEx();
}
