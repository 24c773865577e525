#include "ops/local_norm/entry_points.h"

#include "core/backend.h"
#include "core/data_type.h"
#include "core/decline.h"
#include "core/descriptors/local_norm.h"
#include "core/scalar.h"
#include "core/tensor_argument.h"
#include "ops/local_norm/cpu.h"
#include "ops/local_norm/geometry.h"
#include "ops/local_norm/launch.h"

namespace dnnshim::local_norm {
namespace {

struct Call {
  Kind kind;
  Direction direction;
  const LocalNormDescriptor* norm;
  int mode;
  const void* alpha;
  const void* beta;
  std::array<TensorArgument, 3> tensors;  // x, dy and the result; forward, x stands in for dy
};

Status check_tensors(const Call& call) {
  const TensorArgument& x = call.tensors.front();
  const bool is_divisive = call.kind == Kind::divisive;
  DNNSHIM_TRY(require_tensor(x));
  const int rank = x.descriptor->shape.rank;
  if (rank < (is_divisive ? 4 : 3) || (is_divisive && rank > 5))
    return bad_param("x has rank ", rank, ", and must have ", is_divisive ? "4 or 5" : "3 or more");
  for (const TensorArgument& tensor : call.tensors) {
    DNNSHIM_TRY(require_non_null({{tensor.name, tensor.data}}));
    Status status = require_descriptor(tensor);
    if (status.ok()) status = require_same_shape(tensor, x);
    if (status.ok()) status = require_same_type(tensor, x);
    DNNSHIM_TRY(!is_divisive && call.direction == Direction::backward ? as_not_supported(status) : status);
  }
  for (const TensorArgument& tensor : call.tensors) DNNSHIM_TRY(require_plain_layout(tensor));
  return {};
}

Status check(const Call& call, Problem& problem) {
  DNNSHIM_TRY(
      require_non_null({{"the LRN descriptor", call.norm}, {"alpha", call.alpha}, {"beta", call.beta}}));
  DNNSHIM_TRY(check_tensors(call));
  if (call.mode != 0) return unknown_enumerator("unknown normalisation mode ", call.mode);

  const TensorDescriptor& x = *call.tensors.front().descriptor;
  const std::optional<ElementType> type = to_element_type(x.type);
  if (!type ||
      (type == ElementType::int8 && (call.kind == Kind::divisive || call.direction == Direction::backward)))
    return not_supported("this normalisation does not compute on data type ", x.type);
  Shape shape = x.shape;
  std::array strides{x.strides, call.tensors[1].descriptor->strides, call.tensors[2].descriptor->strides};
  if (!merge_pixels(shape, strides)) return not_supported("the spatial dimensions do not merge into three");

  const auto window = static_cast<int>(call.norm->window);
  problem = {.kind = call.kind,
             .direction = call.direction,
             .type = *type,
             .size = image_size(shape),
             .reach = Reach::of_window(window),
             .weight = call.norm->alpha / places_in_window(call.kind, window, shape.rank),
             .power = call.norm->beta,
             .k = call.norm->k,
             .x = image_steps(shape, strides[0]),
             .dy = image_steps(shape, strides[1]),
             .result = image_steps(shape, strides[2]),
             .alpha = read_scalar(call.alpha, *type),
             .beta = read_scalar(call.beta, *type)};
  return {};
}

Status check_and_run(const Handle* handle, const Call& call, const Operands& operands) {
  DNNSHIM_TRY(require_ours(handle, Operation::local_norm));
  if (call.kind == Kind::divisive)
    DNNSHIM_TRY(require_non_null({{"temp", operands.temporaries[0]}, {"temp2", operands.temporaries[1]}}));
  Problem problem;
  DNNSHIM_TRY(check(call, problem));
  return run_on_backend(*handle, problem, operands);
}

}  // namespace

Status lrn_forward(cudnnHandle_t handle, cudnnLRNDescriptor_t norm, cudnnLRNMode_t mode, const void* alpha,
                   cudnnTensorDescriptor_t x_desc, const void* x, const void* beta,
                   cudnnTensorDescriptor_t y_desc, void* y) {
  const TensorArgument input{"x", x_desc, x};
  return check_and_run(
      handle,
      {Kind::cross_channel, Direction::forward, norm, mode, alpha, beta, {input, input, {"y", y_desc, y}}},
      {y, x});
}

Status lrn_backward(cudnnHandle_t handle, cudnnLRNDescriptor_t norm, cudnnLRNMode_t mode, const void* alpha,
                    cudnnTensorDescriptor_t /*y_desc*/, const void* /*y*/, cudnnTensorDescriptor_t dy_desc,
                    const void* dy, cudnnTensorDescriptor_t x_desc, const void* x, const void* beta,
                    cudnnTensorDescriptor_t dx_desc, void* dx) {
  const std::array<TensorArgument, 3> tensors{{{"x", x_desc, x}, {"dy", dy_desc, dy}, {"dx", dx_desc, dx}}};
  return check_and_run(handle, {Kind::cross_channel, Direction::backward, norm, mode, alpha, beta, tensors},
                       {dx, x, dy});
}

Status divisive_forward(cudnnHandle_t handle, cudnnLRNDescriptor_t norm, cudnnDivNormMode_t mode,
                        const void* alpha, cudnnTensorDescriptor_t x_desc, const void* x, const void* means,
                        void* temp, void* temp2, const void* beta, cudnnTensorDescriptor_t y_desc, void* y) {
  const TensorArgument input{"x", x_desc, x};
  return check_and_run(
      handle, {Kind::divisive, Direction::forward, norm, mode, alpha, beta, {input, input, {"y", y_desc, y}}},
      {.result = y, .x = x, .means = means, .temporaries = {temp, temp2}});
}

Status divisive_backward(cudnnHandle_t handle, cudnnLRNDescriptor_t norm, cudnnDivNormMode_t mode,
                         const void* alpha, cudnnTensorDescriptor_t x_desc, const void* x, const void* means,
                         const void* dy, void* temp, void* temp2, const void* beta,
                         cudnnTensorDescriptor_t dx_desc, void* dx, void* dmeans) {
  const std::array<TensorArgument, 3> tensors{{{"x", x_desc, x}, {"dy", x_desc, dy}, {"dx", dx_desc, dx}}};
  return check_and_run(handle, {Kind::divisive, Direction::backward, norm, mode, alpha, beta, tensors},
                       {dx, x, dy, means, dmeans, {temp, temp2}});
}

}  // namespace dnnshim::local_norm
