#include "ops/convolution/wins.h"

namespace dnnshim::convolution {

bool beats_cudnn(const Problem&, const DeviceFacts&) { return false; }

}  // namespace dnnshim::convolution
