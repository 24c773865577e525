#pragma once

#include <cudnn.h>

#include <optional>

#include "core/element_type.h"

namespace dnnshim {

// Bytes that one step of a stride covers: a whole vector for the vector types. 0 for the types that a tensor
// descriptor cannot hold, which only the graph API takes.
constexpr int storage_bytes(cudnnDataType_t type) {
  switch (type) {
    case CUDNN_DATA_INT8:
    case CUDNN_DATA_UINT8: return 1;
    case CUDNN_DATA_HALF:
    case CUDNN_DATA_BFLOAT16: return 2;
    case CUDNN_DATA_FLOAT:
    case CUDNN_DATA_INT32:
    case CUDNN_DATA_INT8x4:
    case CUDNN_DATA_UINT8x4: return 4;
    case CUDNN_DATA_DOUBLE: return 8;
    case CUDNN_DATA_INT8x32: return 32;
    default: return 0;
  }
}

constexpr bool is_vector_type(cudnnDataType_t type) {
  return type == CUDNN_DATA_INT8x4 || type == CUDNN_DATA_UINT8x4 || type == CUDNN_DATA_INT8x32;
}

constexpr std::optional<ElementType> to_element_type(cudnnDataType_t type) {
  switch (type) {
    case CUDNN_DATA_HALF: return ElementType::f16;
    case CUDNN_DATA_BFLOAT16: return ElementType::bf16;
    case CUDNN_DATA_FLOAT: return ElementType::f32;
    case CUDNN_DATA_DOUBLE: return ElementType::f64;
    case CUDNN_DATA_INT8: return ElementType::int8;
    default: return std::nullopt;
  }
}

}  // namespace dnnshim
