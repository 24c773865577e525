#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "core/element_type.h"
#include "core/scalar.h"
#include "core/small_float.h"

// Tensor elements in host memory, at any alignment.
namespace dnnshim {

template <class Element>
using ComputeType = std::conditional_t<std::is_same_v<Element, double>, double, float>;

// Calls `visit` with a value of the host type that stores `type`.
template <class Visit>
void dispatch_host_element(ElementType type, Visit visit) {
  switch (type) {
    case ElementType::f16: return visit(Half{});
    case ElementType::bf16: return visit(BFloat16{});
    case ElementType::f32: return visit(float{});
    case ElementType::f64: return visit(double{});
    case ElementType::int8: return visit(std::int8_t{});
  }
}

template <class Element>
ComputeType<Element> load_element(const void* data, std::int64_t offset) {
  const std::byte* address = static_cast<const std::byte*>(data) + offset * std::int64_t{sizeof(Element)};
  return static_cast<ComputeType<Element>>(load_unaligned<Element>(address));
}

template <class Element>
void store_element(void* data, std::int64_t offset, ComputeType<Element> value) {
  // A GPU's NaN is positive and x86's is negative, which printf shows.
  if (std::isnan(value)) value = std::numeric_limits<ComputeType<Element>>::quiet_NaN();
  Element element;
  if constexpr (std::is_same_v<Element, std::int8_t>) {
    element = round_to_int8(value);
  } else {
    element = static_cast<Element>(value);
  }
  std::memcpy(static_cast<std::byte*>(data) + offset * std::int64_t{sizeof(Element)}, &element,
              sizeof element);
}

}  // namespace dnnshim
