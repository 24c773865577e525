#pragma once

#include <cstdint>

namespace dnnshim {

// The types that we compute on. A descriptor can hold others, which an operation's check refuses.
enum class ElementType : std::uint8_t { f16, bf16, f32, f64, int8 };

constexpr int size_of(ElementType type) {
  switch (type) {
    case ElementType::int8: return 1;
    case ElementType::f16:
    case ElementType::bf16: return 2;
    case ElementType::f32: return 4;
    case ElementType::f64: return 8;
  }
  return 0;
}

}  // namespace dnnshim
