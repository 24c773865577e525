#pragma once

#include <cstring>

#include "core/element_type.h"

namespace dnnshim {

template <class Value>
Value load_unaligned(const void* address) {
  Value value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

// An alpha or beta argument: a double beside f64 tensors, else a float.
inline double read_scalar(const void* scalar, ElementType type) {
  return type == ElementType::f64 ? load_unaligned<double>(scalar) : load_unaligned<float>(scalar);
}

}  // namespace dnnshim
