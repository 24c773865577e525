#pragma once

#include "core/status.h"

namespace dnnshim {

inline Status require_known(cudnnNanPropagation_t nan) {
  if (nan == CUDNN_NOT_PROPAGATE_NAN || nan == CUDNN_PROPAGATE_NAN) return {};
  return unknown_enumerator("unknown NaN option ", nan);
}

}  // namespace dnnshim
