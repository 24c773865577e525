#pragma once

#include "observe/call.h"

namespace dnnshim::observe {

Decoder decode_activation;
Decoder decode_add;
Decoder decode_operator;
Decoder decode_update;  // SetTensor and ScaleTensor
Decoder decode_transform;
Decoder decode_dropout;

}  // namespace dnnshim::observe
