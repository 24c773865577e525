#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "observe/call.h"

// Where the elements of an observed tensor lie.
namespace dnnshim::observe {

using Integers = std::vector<std::int64_t>;

// 0 for the types that are not whole bytes, or unknown.
int element_bytes(cudnnDataType_t type);

Integers packed_strides(std::span<const std::int64_t> dims, bool channels_last = false);

// nchw, nhwc, or the strides. The stride of a dimension of 1 means nothing, and is ignored.
std::string layout_word(const TensorUse& tensor);

// From the first element to the end of the last. 0 if that cannot be told, a stride is negative, or the
// elements are too many to count: such a call will be refused, and its memory must not be read.
std::int64_t span_bytes(const TensorUse& tensor);

// Of the elements alone.
double payload_bytes(const TensorUse& tensor);

bool share_memory(const TensorUse& first, const TensorUse& second);

struct Axis {
  std::int64_t length;
  std::int64_t stride;
};

// The dimensions by rising stride, merged where they continue each other. Never empty.
std::vector<Axis> memory_axes(const TensorUse& tensor);

}  // namespace dnnshim::observe
