#pragma once

#include <cudnn.h>

#include "core/descriptors/plain.h"

namespace dnnshim {

// The divisor is (k + alpha * mean square over the window) ^ beta. A new descriptor holds AlexNet's values.
struct LocalNormDescriptor {
  unsigned window = 5;
  double alpha = 1e-4;
  double beta = 0.75;
  double k = 2;
};

}  // namespace dnnshim

struct cudnnLRNStruct : dnnshim::PlainDescriptor<dnnshim::LocalNormDescriptor> {};
