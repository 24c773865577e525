#include "observe/softmax_call.h"

#include <algorithm>
#include <cmath>

#include "core/data_type.h"
#include "core/handle.h"
#include "core/scalar.h"
#include "observe/descriptors.h"
#include "observe/layout.h"
#include "observe/words.h"

namespace dnnshim::observe {
namespace {

constexpr std::size_t kMinRank = 3;
constexpr std::uintptr_t kVectorBytes = 16;  // no kernel cares about more alignment than this

// The position is that of the descriptor, and the data follows it.
struct Operand {
  const char* name;
  std::size_t position;
};

bool elements_are_apart(const TensorUse& tensor) {
  std::int64_t span = 1;
  for (const Axis& axis : memory_axes(tensor)) {
    if (axis.length > 1 && axis.stride < span) return false;
    span += (axis.length - 1) * axis.stride;
  }
  return true;
}

bool read_operands(const Invocation& invocation, std::span<const Operand> operands, Call& call) {
  for (const Operand& operand : operands) {
    std::optional<TensorUse> tensor = read_tensor(invocation, operand.position, ParameterKind::tensor);
    if (!tensor) return false;
    tensor->name = operand.name;
    tensor->address = invocation.argument<const void*>(operand.position + 1);
    tensor->is_read = true;
    call.tensors.push_back(std::move(*tensor));
  }
  const TensorUse& first = call.tensors.front();
  return first.dims.size() >= kMinRank && to_element_type(first.type) &&
         std::ranges::all_of(call.tensors, [&](const TensorUse& tensor) {
           return tensor.dims == first.dims && tensor.type == first.type && span_bytes(tensor) > 0 &&
                  elements_are_apart(tensor);
         });
}

std::string placement_fields(std::span<const TensorUse> tensors) {
  const TensorUse& first = tensors.front();
  const std::string layout = layout_word(first) == "nhwc" ? "nhwc" : "nchw";
  std::string fields =
      concat(" type=", type_word(first.type), " dims=", joined(first.dims), " layout=", layout);
  for (const TensorUse& tensor : tensors) {
    const std::string own = layout_word(tensor);
    const auto offset =
        reinterpret_cast<std::uintptr_t>(tensor.address) % kVectorBytes / element_bytes(tensor.type);
    if (own != layout) fields += concat(" ", tensor.name, ".strides=", own);
    if (offset != 0) fields += concat(" ", tensor.name, ".offset=", offset);
  }
  return fields;
}

}  // namespace

bool decode_softmax(const Invocation& invocation, Call& call) {
  constexpr Operand kForward[] = {{"x", 4}, {"y", 7}};
  constexpr Operand kBackward[] = {{"y", 4}, {"dy", 6}, {"dx", 9}};
  const bool forward = invocation.function == "cudnnSoftmaxForward";
  const auto operands = forward ? std::span<const Operand>(kForward) : std::span<const Operand>(kBackward);
  auto algorithm = invocation.argument<unsigned>(1);
  const auto mode = invocation.argument<unsigned>(2);
  const auto* alpha_address = invocation.argument<const void*>(3);
  const auto* beta_address = invocation.argument<const void*>(operands.back().position - 1);
  if (algorithm > CUDNN_SOFTMAX_LOG || mode > CUDNN_SOFTMAX_MODE_CHANNEL || alpha_address == nullptr ||
      beta_address == nullptr || !read_operands(invocation, operands, call)) {
    return false;
  }
  const cudnnDataType_t type = call.tensors.front().type;
  const double alpha = read_scalar(alpha_address, *to_element_type(type));
  const double beta = read_scalar(beta_address, *to_element_type(type));
  if (!std::isfinite(alpha) || !std::isfinite(beta)) return false;
  if (algorithm == CUDNN_SOFTMAX_FAST && invocation.argument<cudnnHandle_t>(0)->settings.accurate_softmax) {
    algorithm = CUDNN_SOFTMAX_ACCURATE;
  }

  TensorUse& output = call.tensors.back();
  const TensorUse& input = call.tensors[call.tensors.size() - 2];
  const bool in_place = output.address == input.address && layout_word(output) == layout_word(input);
  output.is_written = true;
  output.is_read = beta != 0 && !in_place;

  call.operation = forward ? "softmax_forward" : "softmax_backward";
  call.fields =
      concat(" algo=", enumerator_word("fast|accurate|log", static_cast<int>(algorithm)),
             " mode=", enumerator_word("instance|channel", static_cast<int>(mode)),
             placement_fields(std::span(call.tensors).first(call.tensors.size() - (in_place ? 1 : 0))));
  if (alpha != 1) call.fields += " alpha=" + value_text(alpha, type);
  if (beta != 0) call.fields += " beta=" + value_text(beta, type);
  if (in_place) call.fields += " inplace=yes";
  call.is_replayable = true;
  return true;
}

}  // namespace dnnshim::observe
