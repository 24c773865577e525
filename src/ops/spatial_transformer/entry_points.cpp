#include "ops/spatial_transformer/entry_points.h"

#include "core/backend.h"
#include "core/data_type.h"
#include "core/decline.h"
#include "core/descriptors/spatial_transformer.h"
#include "core/scalar.h"
#include "core/tensor_argument.h"
#include "ops/spatial_transformer/cpu.h"
#include "ops/spatial_transformer/launch.h"

namespace dnnshim::spatial_transformer {
namespace {

constexpr int kRank = 4;

Status check_call(const Handle* handle, const SpatialTransformerDescriptor* transformer,
                  std::initializer_list<NamedPointer> pointers) {
  DNNSHIM_TRY(require_ours(handle, Operation::spatial_transformer));
  DNNSHIM_TRY(require_non_null({{"the spatial transformer descriptor", transformer}}));
  return require_non_null(pointers);
}

Status run_grid(const Handle& handle, const SpatialTransformerDescriptor& transformer, Direction direction,
                const GridOperands& operands) {
  if (transformer.rank != kRank)
    return not_supported("the spatial transformer has rank ", transformer.rank, ", and only 4 has a grid");
  const GridProblem problem{direction, *to_element_type(transformer.type), transformer.dims[0],
                            transformer.dims[2], transformer.dims[3]};
  if (problem.batch < 1 || problem.height < 1 || problem.width < 1) {
    return tolerated_by_cudnn(
        bad_param("the grid would be ", problem.batch, "x", problem.height, "x", problem.width));
  }
  if (problem.pixels() > INT64_MAX / (2 * size_of(problem.type)) / problem.batch)
    return not_supported("the grid spans 2^63 bytes or more");
  return run_on_backend(handle, problem, operands);
}

Status check_planes(const TensorArgument& input, const TensorArgument& output) {
  const Shape& from = input.descriptor->shape;
  const Shape& to = output.descriptor->shape;
  if (to.rank != kRank || to.dims[0] != from.dims[0] || to.dims[1] != from.dims[1]) {
    return bad_param("rank, batch or channels differ: ", input.name, " is ", to_text(from), " and ",
                     output.name, " is ", to_text(to));
  }
  return require_same_type(input, output);
}

// `output` is y or dy.
Status read_images(const TensorArgument& input, const TensorArgument& output, SamplerProblem& problem) {
  const TensorDescriptor& x = *input.descriptor;
  const TensorDescriptor& y = *output.descriptor;
  if (x.shape.rank != kRank)
    return not_supported("x has rank ", x.shape.rank, ", and the sampler takes only 4");
  const std::optional<ElementType> type = to_element_type(x.type);
  if (!type || type == ElementType::int8)
    return not_supported("the sampler does not compute on data type ", x.type);
  DNNSHIM_TRY(tolerated_by_cudnn(check_planes(input, output)));
  DNNSHIM_TRY(require_plain_layout(input));
  DNNSHIM_TRY(require_plain_layout(output));
  problem.type = *type;
  problem.input = image_size(x.shape);
  problem.output = image_size(y.shape);
  problem.x = image_steps(x.shape, x.strides);
  problem.y = image_steps(y.shape, y.strides);
  return {};
}

}  // namespace

Status grid_forward(cudnnHandle_t handle, cudnnSpatialTransformerDescriptor_t transformer, const void* theta,
                    void* grid) {
  DNNSHIM_TRY(check_call(handle, transformer, {{"theta", theta}, {"grid", grid}}));
  return run_grid(*handle, *transformer, Direction::forward, {grid, theta});
}

Status grid_backward(cudnnHandle_t handle, cudnnSpatialTransformerDescriptor_t transformer, const void* dgrid,
                     void* dtheta) {
  DNNSHIM_TRY(check_call(handle, transformer, {{"dgrid", dgrid}, {"dtheta", dtheta}}));
  return run_grid(*handle, *transformer, Direction::backward, {dtheta, dgrid});
}

Status sampler_forward(cudnnHandle_t handle, cudnnSpatialTransformerDescriptor_t transformer,
                       const void* alpha, cudnnTensorDescriptor_t x_desc, const void* x, const void* grid,
                       const void* beta, cudnnTensorDescriptor_t y_desc, void* y) {
  DNNSHIM_TRY(check_call(handle, transformer,
                         {{"alpha", alpha}, {"beta", beta}, {"x", x}, {"grid", grid}, {"y", y}}));
  const TensorArgument input{"x", x_desc, x};
  const TensorArgument output{"y", y_desc, y};
  DNNSHIM_TRY(x_desc == nullptr ? require_descriptor(input) : as_not_supported(require_descriptor(input)));
  DNNSHIM_TRY(require_descriptor(output));
  SamplerProblem problem{Direction::forward};
  DNNSHIM_TRY(read_images(input, output, problem));
  problem.alpha = read_scalar(alpha, problem.type);
  problem.beta = read_scalar(beta, problem.type);
  return run_on_backend(*handle, problem, SamplerOperands{y, x, grid});
}

Status sampler_backward(cudnnHandle_t handle, cudnnSpatialTransformerDescriptor_t transformer,
                        const void* alpha, cudnnTensorDescriptor_t x_desc, const void* x, const void* beta,
                        cudnnTensorDescriptor_t dx_desc, void* dx, const void* grid_alpha,
                        cudnnTensorDescriptor_t dy_desc, const void* dy, const void* grid,
                        const void* grid_beta, void* dgrid) {
  DNNSHIM_TRY(check_call(handle, transformer,
                         {{"alpha", alpha},
                          {"beta", beta},
                          {"dgrid's alpha", grid_alpha},
                          {"dgrid's beta", grid_beta},
                          {"grid", grid},
                          {"dgrid", dgrid}}));
  const TensorArgument input{"x", x_desc, x};
  const TensorArgument gradient{"dx", dx_desc, dx};
  const TensorArgument output{"dy", dy_desc, dy};
  for (const TensorArgument& tensor : {input, gradient, output}) DNNSHIM_TRY(require_tensor(tensor));
  DNNSHIM_TRY(require_same_shape(gradient, input));
  DNNSHIM_TRY(require_same_type(gradient, input));
  DNNSHIM_TRY(require_same_type(output, input));
  for (const int d : {0, 2, 3}) {
    if (transformer->dims[d] == dy_desc->shape.dims[d] && transformer->dims[d] > 0) continue;
    return bad_param("dimension ", d, " is ", transformer->dims[d], " in the spatial transformer and ",
                     dy_desc->shape.dims[d], " in dy");
  }
  SamplerProblem problem{Direction::backward};
  DNNSHIM_TRY(read_images(input, output, problem));
  DNNSHIM_TRY(require_plain_layout(gradient));
  problem.dx = image_steps(dx_desc->shape, dx_desc->strides);
  problem.alpha = read_scalar(alpha, problem.type);
  problem.beta = read_scalar(beta, problem.type);
  problem.grid_alpha = read_scalar(grid_alpha, problem.type);
  problem.grid_beta = read_scalar(grid_beta, problem.type);
  return run_on_backend(*handle, problem, SamplerOperands{dx, x, grid, dy, dgrid});
}

}  // namespace dnnshim::spatial_transformer
