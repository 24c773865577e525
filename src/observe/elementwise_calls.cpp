#include "observe/elementwise_calls.h"

#include <algorithm>

#include "core/data_type.h"
#include "core/descriptors/activation.h"
#include "core/descriptors/dropout.h"
#include "core/descriptors/op_tensor.h"
#include "core/descriptors/transform.h"
#include "observe/descriptors.h"
#include "observe/layout.h"
#include "observe/problem_writer.h"
#include "observe/words.h"
#include "ops/activation/problem.h"
#include "ops/tensors/rearrangement.h"

namespace dnnshim::observe {
namespace {

void write_nan_option(ProblemWriter& writer, cudnnNanPropagation_t nan) {
  writer.word("nan", "skip|propagate", nan, "skip");
}

bool lies_on(const TensorUse& output, const TensorUse& input) {
  return output.address == input.address && output.dims == input.dims && output.type == input.type &&
         layout_word(output) == layout_word(input);
}

void write_broadcast(ProblemWriter& writer, const TensorUse& input, const TensorUse& full) {
  writer.require(input.type == full.type &&
                 std::ranges::equal(input.dims, full.dims, [](std::int64_t own, std::int64_t other) {
                   return own == 1 || own == other;
                 }));
  writer.field(input.name + ".dims", joined(input.dims), joined(full.dims));
}

// A tensor or a filter.
void add_side(ProblemWriter& writer, const Invocation& invocation, const char* name, std::size_t position) {
  const ParameterKind kind =
      invocation.function == "cudnnTransformFilter" ? ParameterKind::filter : ParameterKind::tensor;
  TensorUse tensor = read_tensor(invocation, position, kind).value_or(TensorUse{});
  tensor.name = name;
  tensor.address = invocation.argument<const void*>(position + 1);
  tensor.is_written = tensor.name == "y";
  tensor.is_read = !tensor.is_written;
  writer.require(tensor.dims.size() >= 3 && to_element_type(tensor.type));
  writer.add(std::move(tensor));
}

void write_movement(ProblemWriter& writer, const TransformDescriptor& transform, const Integers& x,
                    const Integers& y) {
  Shape shape{static_cast<int>(x.size())};
  std::ranges::copy(x, shape.dims.begin());
  shape = tensors::transformed_shape(transform, shape);
  if (y != Integers(shape.dims.begin(), shape.dims.begin() + shape.rank)) return writer.require(x == y);

  const auto write = [&](const char* key, const Integers& values, std::int64_t fallback) {
    writer.require(std::ranges::max(values) <= INT32_MAX);
    writer.field(key, joined(values), joined(Integers(values.size(), fallback)));
  };
  write("before", {transform.pad_before.begin(), transform.pad_before.begin() + shape.rank}, 0);
  write("after", {transform.pad_after.begin(), transform.pad_after.begin() + shape.rank}, 0);
  Integers folds;
  for (int d = 2; d < shape.rank; ++d) folds.push_back(transform.fold(d));
  write(transform.direction == CUDNN_TRANSFORM_FOLD ? "fold" : "unfold", folds, 1);
}

}  // namespace

bool decode_activation(const Invocation& invocation, Call& call) {
  const bool forward = invocation.function == "cudnnActivationForward";
  const auto* descriptor = invocation.argument<cudnnActivationDescriptor_t>(1);
  if (descriptor == nullptr || descriptor->mode == CUDNN_ACTIVATION_IDENTITY) return false;
  const cudnnActivationMode_t mode = descriptor->mode;
  ProblemWriter writer(invocation, call, forward ? "activation_forward" : "activation_backward");
  writer.word("activation", "sigmoid|relu|tanh|clipped_relu|elu|identity|swish", mode);
  write_nan_option(writer, descriptor->nan);
  if (mode >= CUDNN_ACTIVATION_CLIPPED_RELU)
    writer.number("coef", mode == CUDNN_ACTIVATION_SWISH ? descriptor->swish_beta : descriptor->coefficient,
                  1);
  const bool reads_y = !forward && activation::gradient_reads_y(mode);
  writer.input(reads_y ? "y" : "x", forward || reads_y ? 3 : 7);
  if (!forward) writer.input("dy", 5);
  writer.output(forward ? "y" : "dx", forward ? 6 : 10);
  writer.require_alike();
  writer.place_and_blend(forward ? "y" : "dx", 2, forward ? 5 : 9, forward ? "x" : "dy");
  return writer.finish();
}

bool decode_add(const Invocation& invocation, Call& call) {
  ProblemWriter writer(invocation, call, "add_tensor");
  writer.output("c", 5);
  writer.input("a", 2);
  writer.place();
  write_broadcast(writer, writer.tensor("a"), writer.tensor("c"));
  writer.scalar("alpha", 1, 1);
  writer.tensor("c").is_read = writer.scalar("beta", 4, 0) != 0;
  return writer.finish();
}

bool decode_operator(const Invocation& invocation, Call& call) {
  const auto* descriptor = invocation.argument<cudnnOpTensorDescriptor_t>(1);
  if (descriptor == nullptr) return false;
  const bool has_b = descriptor->op < CUDNN_OP_TENSOR_SQRT;
  ProblemWriter writer(invocation, call, "op_tensor");
  writer.word("op", "add|mul|min|max|sqrt|not", descriptor->op);
  write_nan_option(writer, descriptor->nan);
  writer.input("a", 3);
  if (has_b) writer.input("b", 6);
  writer.output("c", 9);
  const TensorUse& a = writer.tensor("a");
  TensorUse& c = writer.tensor("c");
  const bool in_place = lies_on(c, a);
  const bool in_double = a.type == CUDNN_DATA_DOUBLE;
  writer.require(a.dims == c.dims && in_double == (c.type == CUDNN_DATA_DOUBLE) &&
                 descriptor->compute_type == (in_double ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT));
  writer.place(in_place ? "c" : "");
  if (has_b) write_broadcast(writer, writer.tensor("b"), a);
  writer.field("c.type", type_word(c.type), type_word(a.type));
  writer.scalar("alpha", 2, 1);
  writer.scalar("alpha2", 5, 1);
  c.is_read = writer.scalar("beta", 8, 0) != 0 && !in_place;
  if (in_place) writer.field("inplace", "yes");
  return writer.finish();
}

bool decode_update(const Invocation& invocation, Call& call) {
  const bool scales = invocation.function == "cudnnScaleTensor";
  ProblemWriter writer(invocation, call, scales ? "scale_tensor" : "set_tensor");
  writer.output("y", 1);
  writer.tensor("y").is_read = scales;
  writer.place();
  writer.scalar(scales ? "alpha" : "value", 3, scales ? 1 : 0);
  return writer.finish();
}

bool decode_transform(const Invocation& invocation, Call& call) {
  const bool is_plain = invocation.function == "cudnnTransformTensor";
  const std::size_t alpha = is_plain ? 1 : 2;
  ProblemWriter writer(
      invocation, call,
      invocation.function == "cudnnTransformFilter" ? "transform_filter" : "transform_tensor");
  add_side(writer, invocation, "x", alpha + 1);
  add_side(writer, invocation, "y", alpha + 4);
  static constexpr TransformDescriptor kNone;
  const TransformDescriptor* transform =
      is_plain ? &kNone : invocation.argument<cudnnTensorTransformDescriptor_t>(1);
  if (transform == nullptr || !writer.ok()) return false;

  const TensorUse& x = writer.tensor("x");
  TensorUse& y = writer.tensor("y");
  writer.place();
  writer.field("y.type", type_word(y.type), type_word(x.type));
  write_movement(writer, *transform, x.dims, y.dims);
  // The scalars are doubles if either tensor is.
  const cudnnDataType_t precision = y.type == CUDNN_DATA_DOUBLE ? y.type : x.type;
  writer.scalar("alpha", alpha, 1, precision);
  y.is_read = writer.scalar("beta", alpha + 3, 0, precision) != 0;
  return writer.finish();
}

bool decode_dropout(const Invocation& invocation, Call& call) {
  const bool forward = invocation.function == "cudnnDropoutForward";
  const auto* descriptor = invocation.argument<cudnnDropoutDescriptor_t>(1);
  if (descriptor == nullptr) return false;
  ProblemWriter writer(invocation, call, forward ? "dropout_forward" : "dropout_backward");
  writer.require(descriptor->rate >= 0 && descriptor->rate <= 1);
  writer.field("rate", value_text(descriptor->rate, CUDNN_DATA_FLOAT));
  writer.input(forward ? "x" : "dy", 2);
  writer.output(forward ? "y" : "dx", 4);
  writer.require_alike();
  const bool in_place = lies_on(call.tensors[1], call.tensors[0]);
  writer.place(in_place ? call.tensors[1].name : "");
  if (in_place) writer.field("inplace", "yes");
  if (forward || !writer.ok()) return writer.finish();

  const auto elements =
      static_cast<std::int64_t>(payload_bytes(call.tensors[0])) / element_bytes(call.tensors[0].type);
  const Integers dims{1, ceil_div(elements, 32), 4};
  writer.require(invocation.argument<std::size_t>(7) >= static_cast<std::size_t>(dims[1] * dims[2]));
  writer.add(
      {"reserve", invocation.argument<const void*>(6), CUDNN_DATA_INT8, dims, packed_strides(dims), true});
  return writer.finish();
}

}  // namespace dnnshim::observe
