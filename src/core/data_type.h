#pragma once

#include <cudnn.h>

#include <cfloat>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string_view>

#include "core/element_type.h"

// The one table of cuDNN's data types. ElementType names the few that our kernels compute on.
namespace dnnshim {

struct TypeFacts {
  enum Kind : std::uint8_t { unknown, real, complex, integer, boolean };

  std::string_view enumerator;  // after CUDNN_DATA_
  std::string_view name;        // in problem strings
  Kind kind = unknown;
  int bits = 0;  // that one step of a stride covers: a whole vector for the vector types
  int lanes = 1;
  double epsilon = 0;  // from 1 to the next value
  double smallest_normal = 0;
  double largest = 0;

  constexpr int bytes() const { return bits / 8; }
};

// In the order of cudnnDataType_t.
// clang-format off
inline constexpr TypeFacts kTypeFacts[] = {
    {"FLOAT",              "f32",         TypeFacts::real,     32,  1, FLT_EPSILON, FLT_MIN,  FLT_MAX},
    {"DOUBLE",             "f64",         TypeFacts::real,     64,  1, DBL_EPSILON, DBL_MIN,  DBL_MAX},
    {"HALF",               "f16",         TypeFacts::real,     16,  1, 0x1p-10,     0x1p-14,  65504},
    {"INT8",               "int8",        TypeFacts::integer,   8,  1, 1,           1,        INT8_MAX},
    {"INT32",              "int32",       TypeFacts::integer,  32,  1, 1,           1,        INT32_MAX},
    {"INT8x4",             "int8x4",      TypeFacts::integer,  32,  4, 1,           1,        INT8_MAX},
    {"UINT8",              "uint8",       TypeFacts::integer,   8,  1, 1,           1,        UINT8_MAX},
    {"UINT8x4",            "uint8x4",     TypeFacts::integer,  32,  4, 1,           1,        UINT8_MAX},
    {"INT8x32",            "int8x32",     TypeFacts::integer, 256, 32, 1,           1,        INT8_MAX},
    {"BFLOAT16",           "bf16",        TypeFacts::real,     16,  1, 0x1p-7,      FLT_MIN,  0x1.fep127},
    {"INT64",              "int64",       TypeFacts::integer,  64,  1, 1,           1,        0x1p63},
    {"BOOLEAN",            "bool",        TypeFacts::boolean,   8,  1, 1,           1,        1},
    {"FP8_E4M3",           "f8_e4m3",     TypeFacts::real,      8,  1, 0x1p-3,      0x1p-6,   448},
    {"FP8_E5M2",           "f8_e5m2",     TypeFacts::real,      8,  1, 0x1p-2,      0x1p-14,  57344},
    {"FAST_FLOAT_FOR_FP8", "fast_f32",    TypeFacts::real,     32,  1, FLT_EPSILON, FLT_MIN,  FLT_MAX},
    {"FP8_E8M0",           "f8_e8m0",     TypeFacts::real,      8,  1, 1,           0x1p-127, 0x1p127},
    {"FP4_E2M1",           "f4_e2m1",     TypeFacts::real,      4,  1, 0x1p-1,      1,        6},
    {"INT4",               "int4",        TypeFacts::integer,   4,  1, 1,           1,        7},
    {"UINT4",              "uint4",       TypeFacts::integer,   4,  1, 1,           1,        15},
    {"UINT32",             "uint32",      TypeFacts::integer,  32,  1, 1,           1,        UINT32_MAX},
    {"COMPLEX_FP32",       "complex_f32", TypeFacts::complex,  64,  1, FLT_EPSILON, FLT_MIN,  FLT_MAX},
    {"COMPLEX_FP64",       "complex_f64", TypeFacts::complex, 128,  1, DBL_EPSILON, DBL_MIN,  DBL_MAX},
    {"BYTE_BOOLEAN",       "byte_bool",   TypeFacts::boolean,   8,  1, 1,           1,        1},
    {"FP8_E5M3",           "f8_e5m3",     TypeFacts::real,      8,  1, 0x1p-3,      0x1p-14,  114688},
};
// clang-format on

// Stands for a type that only a later cuDNN knows.
inline constexpr TypeFacts kUnknownType{"", ""};

constexpr const TypeFacts& facts_of(cudnnDataType_t type) {
  return static_cast<unsigned>(type) < std::size(kTypeFacts) ? kTypeFacts[type] : kUnknownType;
}

// In the order of ElementType.
inline constexpr cudnnDataType_t kElementTypes[] = {CUDNN_DATA_HALF, CUDNN_DATA_BFLOAT16, CUDNN_DATA_FLOAT,
                                                    CUDNN_DATA_DOUBLE, CUDNN_DATA_INT8};

constexpr cudnnDataType_t cudnn_type(ElementType type) { return kElementTypes[static_cast<int>(type)]; }
constexpr const TypeFacts& facts_of(ElementType type) { return kTypeFacts[cudnn_type(type)]; }

constexpr std::optional<ElementType> to_element_type(cudnnDataType_t type) {
  for (std::size_t i = 0; i < std::size(kElementTypes); ++i) {
    if (kElementTypes[i] == type) return static_cast<ElementType>(i);
  }
  return std::nullopt;
}

// f16, bf16, f32 or f64.
constexpr bool is_floating(cudnnDataType_t type) { return to_element_type(type) && type != CUDNN_DATA_INT8; }

constexpr bool is_vector_type(cudnnDataType_t type) { return facts_of(type).lanes > 1; }

// 0 for the types that a tensor descriptor cannot hold, which only the graph API takes.
constexpr int storage_bytes(cudnnDataType_t type) {
  return type <= CUDNN_DATA_BFLOAT16 ? facts_of(type).bytes() : 0;
}

// What goes with tensors of a type: that of their arithmetic, and of alpha and beta.
constexpr ElementType compute_type_of(cudnnDataType_t type) {
  return type == CUDNN_DATA_DOUBLE ? ElementType::f64 : ElementType::f32;
}
constexpr ElementType compute_type_of(ElementType type) { return compute_type_of(cudnn_type(type)); }

}  // namespace dnnshim
