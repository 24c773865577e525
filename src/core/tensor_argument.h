#pragma once

#include <initializer_list>
#include <string>

#include "core/element_type.h"
#include "core/status.h"
#include "core/tensor_descriptor.h"

// The checks that every operation makes of its tensors. Each message names the argument.
namespace dnnshim {

struct TensorArgument {
  const char* name = "";
  const TensorDescriptor* descriptor = nullptr;
  const void* data = nullptr;

  // The view has rank 0 if the descriptor is null.
  TensorView view() const { return descriptor != nullptr ? TensorView(*descriptor) : TensorView(); }

  // The data of an output, which the program gave as a pointer that is not const.
  void* written() const { return const_cast<void*>(data); }
};

// Such as 2x3x4.
std::string to_text(const Shape& shape);

// BAD_PARAM for a descriptor that is null or was never set.
Status require_descriptor(const TensorArgument& tensor);

// The same, and for null data.
Status require_tensor(const TensorArgument& tensor);

// The same, and for a rank below the lowest.
Status require_tensor_of_rank(const TensorArgument& tensor, int lowest);

Status require_same_shape(const TensorArgument& tensor, const TensorArgument& other);
Status require_same_type(const TensorArgument& tensor, const TensorArgument& other);

// Overlapping strides let a descriptor count more elements than its bytes could hold. After this check, the
// count times the size of any type cannot overflow.
Status require_countable(const TensorArgument& tensor);

// NOT_SUPPORTED for vectorised channels, negative strides, and more elements than can be counted.
Status require_plain_layout(const TensorArgument& tensor);

// A GPU faults on an element that lies across its natural boundary, which would end the program's context.
Status require_aligned(std::initializer_list<const void*> addresses, ElementType type);

}  // namespace dnnshim
