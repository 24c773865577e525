#pragma once

#include <cudnn.h>

#include "core/descriptors/filter.h"
#include "core/descriptors/op_tensor.h"
#include "core/descriptors/transform.h"
#include "core/handle.h"
#include "core/tensor_argument.h"
#include "ops/tensors/descriptors.h"

// The calls as the program made them.
namespace dnnshim::tensors {

struct AddCall {
  const Handle* handle = nullptr;
  const void* alpha = nullptr;
  const void* beta = nullptr;
  TensorArgument a{};
  TensorArgument c{};
};

struct OperatorCall {
  const Handle* handle = nullptr;
  const cudnnOpTensorStruct* descriptor = nullptr;
  const void* alpha1 = nullptr;
  const void* alpha2 = nullptr;
  const void* beta = nullptr;
  TensorArgument a{};
  TensorArgument b{};
  TensorArgument c{};
};

// Fills y with the scalar, or scales it.
struct UpdateCall {
  bool fills = false;
  const Handle* handle = nullptr;
  TensorArgument y{};
  const void* scalar = nullptr;
};

struct TransformCall {
  bool is_of_filters = false;  // then the two filters stand for the descriptors of x and y
  const Handle* handle = nullptr;
  const TransformDescriptor* transform = nullptr;
  const void* alpha = nullptr;
  const void* beta = nullptr;
  TensorArgument x{};
  TensorArgument y{};
  const FilterDescriptor* x_filter = nullptr;
  const FilterDescriptor* y_filter = nullptr;

  // A view has rank 0 if its descriptor is null.
  TensorView x_view() const { return x_filter != nullptr ? x_filter->view() : x.view(); }
  TensorView y_view() const { return y_filter != nullptr ? y_filter->view() : y.view(); }
};

Status check_and_run(const AddCall& call);
Status check_and_run(const OperatorCall& call);
Status check_and_run(const UpdateCall& call);
Status check_and_run(const TransformCall& call);

inline AddCall add(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t a_desc, const void* a,
                   const void* beta, cudnnTensorDescriptor_t c_desc, void* c) {
  return {handle, alpha, beta, {"a", a_desc, a}, {"c", c_desc, c}};
}

inline OperatorCall apply_operator(cudnnHandle_t handle, cudnnOpTensorDescriptor_t descriptor,
                                   const void* alpha1, cudnnTensorDescriptor_t a_desc, const void* a,
                                   const void* alpha2, cudnnTensorDescriptor_t b_desc, const void* b,
                                   const void* beta, cudnnTensorDescriptor_t c_desc, void* c) {
  return {handle, descriptor, alpha1, alpha2, beta, {"a", a_desc, a}, {"b", b_desc, b}, {"c", c_desc, c}};
}

inline UpdateCall fill(cudnnHandle_t handle, cudnnTensorDescriptor_t y_desc, void* y, const void* value) {
  return {true, handle, {"y", y_desc, y}, value};
}

inline UpdateCall scale(cudnnHandle_t handle, cudnnTensorDescriptor_t y_desc, void* y, const void* alpha) {
  return {false, handle, {"y", y_desc, y}, alpha};
}

inline TransformCall transform(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t x_desc,
                               const void* x, const void* beta, cudnnTensorDescriptor_t y_desc, void* y) {
  static constexpr TransformDescriptor kNone;
  return {false, handle, &kNone, alpha, beta, {"x", x_desc, x}, {"y", y_desc, y}};
}

inline TransformCall transform_tensor(cudnnHandle_t handle, cudnnTensorTransformDescriptor_t descriptor,
                                      const void* alpha, cudnnTensorDescriptor_t x_desc, const void* x,
                                      const void* beta, cudnnTensorDescriptor_t y_desc, void* y) {
  return {false, handle, descriptor, alpha, beta, {"x", x_desc, x}, {"y", y_desc, y}};
}

inline TransformCall transform_filter(cudnnHandle_t handle, cudnnTensorTransformDescriptor_t descriptor,
                                      const void* alpha, cudnnFilterDescriptor_t x_desc, const void* x,
                                      const void* beta, cudnnFilterDescriptor_t y_desc, void* y) {
  return {true, handle, descriptor, alpha, beta, {"x", nullptr, x}, {"y", nullptr, y}, x_desc, y_desc};
}

}  // namespace dnnshim::tensors
