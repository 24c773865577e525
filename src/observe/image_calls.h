#pragma once

#include "observe/call.h"

// Pooling, local normalisation and the spatial transformer, as problem strings of the harness.
namespace dnnshim::observe {

Decoder decode_pooling;
Decoder decode_lrn;
Decoder decode_divisive_norm;
Decoder decode_grid_generator;
Decoder decode_sampler;

}  // namespace dnnshim::observe
