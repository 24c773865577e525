#pragma once

#include <cstdint>
#include <vector>

#include "core/tensor_view.h"

// Where the elements of an observed tensor lie.
namespace dnnshim::observe {

// The elements' bytes, without the gaps between them.
double payload_bytes(const TensorUse& tensor);

bool share_memory(const TensorUse& first, const TensorUse& second);

struct Axis {
  std::int64_t length;
  std::int64_t stride;
};

// The dimensions by rising stride, merged where they continue each other. Never empty.
std::vector<Axis> memory_axes(const TensorUse& tensor);

}  // namespace dnnshim::observe
