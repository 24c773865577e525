#include "ops/convolution/check.h"

#include <climits>

#include "core/data_type.h"
#include "core/decline.h"
#include "core/environment.h"
#include "core/required.h"
#include "ops/convolution/integer/plan.h"
#include "ops/convolution/precision.h"
#include "ops/convolution/reference.h"

namespace dnnshim::convolution {
namespace {

Status require_matching_ranks(const Described& described) {
  const char* x = described.name(kImage);
  const char* w = described.name(kFilter);
  DNNSHIM_TRY(require_non_null({{"the convolution descriptor", described.convolution}}));
  DNNSHIM_TRY(require_descriptor({x, described.image, nullptr}));
  if (described.filter == nullptr) return bad_param("the descriptor of ", w, " is null");
  const ConvolutionDescriptor& convolution = *described.convolution;
  const FilterDescriptor& filter = *described.filter;
  const Shape& image = described.image->shape;
  if (filter.rank == 0) return bad_param("the descriptor of ", w, " was never set");
  if (filter.rank != image.rank)
    return bad_param(x, " has rank ", image.rank, " and ", w, " has ", filter.rank);
  if (convolution.axis_count != image.rank - 2)
    return bad_param(x, " has ", image.rank - 2, " spatial dimensions and the convolution has ",
                     convolution.axis_count);
  return {};
}

Status read_type(const TensorArgument& tensor, bool takes_int8, ElementType& type) {
  const std::optional<ElementType> known = to_element_type(tensor.descriptor->type);
  if (!known || (known == ElementType::int8 && !takes_int8))
    return not_supported("dnnshim convolves f16, bf16, f32 and f64, and in the forward call int8, and ",
                         tensor.name, " has data type ", tensor.descriptor->type);
  type = *known;
  return require_plain_layout(tensor);
}

Status read_compute_type(cudnnDataType_t given, Problem& problem) {
  const std::optional<ElementType> type = to_element_type(given);
  const ElementType usual = compute_type_of(problem.type);
  if (!type || (type != usual && type != problem.type))
    return not_supported("compute type ", given, " does not go with the data type of the tensors");
  problem.compute_type = *type;
  return {};
}

Status check_sums_of_int8(cudnnDataType_t compute_type, const Problem& problem) {
  if (compute_type != CUDNN_DATA_INT32)
    return not_supported("int8 needs the compute type INT32, not ", compute_type);
  if (reference::most_terms(problem) > integer::kMostTerms)
    return not_supported("a sum of more than ", integer::kMostTerms, " products of int8 could overflow");
  return {};
}

Math allowed_math(cudnnMathType_t given, ElementType type) {
  return is_tf32_forbidden() && type == ElementType::f32 ? Math::fma : static_cast<Math>(given);
}

// All but the result, for inputs whose ranks match.
Status read_inputs(const Described& described, bool takes_int8, TensorDescriptor& filter, Problem& problem) {
  const ConvolutionDescriptor& convolution = *described.convolution;
  const FilterDescriptor& given = *described.filter;
  DNNSHIM_TRY(require_known(convolution.mode));
  DNNSHIM_TRY(require_known(convolution.math));
  if (convolution.axis_count > kMaxAxes)
    return not_supported(convolution.axis_count, " spatial dimensions are more than ", kMaxAxes);
  DNNSHIM_TRY(read_type({described.name(kImage), described.image, nullptr}, takes_int8, problem.type));
  DNNSHIM_TRY(describe_packed(given.format, given.type, given.rank, given.dims.data(), filter));

  problem.direction = described.direction;
  problem.math = allowed_math(convolution.math, problem.type);
  problem.flips_filter = convolution.mode == CUDNN_CONVOLUTION;
  problem.batch = described.image->shape.dims[0];
  problem.channels = described.image->shape.dims[1];
  problem.filters = given.dims[0];
  // As in cuDNN, the channels decide. Only the output-size queries hold a caller to the group count.
  if (problem.channels % given.dims[1] != 0)
    return bad_param(described.name(kImage), " has ", problem.channels,
                     " channels, which is no multiple of the ", given.dims[1], " of ",
                     described.name(kFilter));
  problem.groups = problem.channels / given.dims[1];
  problem.axis_count = convolution.axis_count;
  for (int a = 0; a < problem.axis_count; ++a) problem.axes[a] = described.axis(a);
  problem.strides[kImage] = described.image->strides;
  problem.strides[kFilter] = filter.strides;
  return {};
}

// 1 x channels x 1 x ...
Status require_one_per_channel(const TensorArgument& bias, const TensorArgument& tensor) {
  Shape expected{tensor.descriptor->shape.rank};
  for (int d = 0; d < expected.rank; ++d) expected.dims[d] = d == 1 ? tensor.descriptor->shape.dims[1] : 1;
  if (bias.descriptor->shape == expected) return {};
  return bad_param(bias.name, " is ", to_text(bias.descriptor->shape), " but must be ", to_text(expected));
}

}  // namespace

Status require_known(cudnnConvolutionMode_t mode) {
  if (static_cast<unsigned>(mode) <= CUDNN_CROSS_CORRELATION) return {};
  return unknown_enumerator("unknown convolution mode ", mode);
}

Status require_known(cudnnMathType_t math) {
  if (static_cast<unsigned>(math) <= CUDNN_FMA_MATH) return {};
  return unknown_enumerator("unknown math type ", math);
}

Status require_matching_inputs(const Described& described) {
  DNNSHIM_TRY(require_matching_ranks(described));
  const std::int64_t channels = described.image->shape.dims[1];
  const std::int64_t group_channels = described.filter->dims[1] / described.filter->channels_per_vector();
  const int groups = described.convolution->groups;
  if (channels == group_channels * groups) return {};
  return bad_param(described.name(kImage), " has ", channels, " channels, but ", described.name(kFilter),
                   " has ", group_channels, " and the group count is ", groups);
}

Status find_result_shape(const Described& described, int rank, Shape& shape) {
  shape = {rank, {described.image->shape.dims[0], described.filter->dims[0]}};
  for (int d = 2; d < rank; ++d) {
    shape.dims[d] = described.axis(d - 2).result_size();
    if (shape.dims[d] == 0)
      return bad_param("in dimension ", d, " the filter is larger than the padded image");
    if (shape.dims[d] > INT_MAX) return bad_param("dimension ", d, " of the result would be ", shape.dims[d]);
  }
  return {};
}

int algorithm_count(Direction direction) {
  if (direction == Direction::forward) return CUDNN_CONVOLUTION_FWD_ALGO_COUNT;
  if (direction == Direction::backward_data) return CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT;
  return CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT;
}

Status require_algorithm(Direction direction, int algorithm) {
  if (algorithm >= 0 && algorithm < algorithm_count(direction)) return {};
  return not_supported("unknown algorithm ", algorithm);
}

Status require_data(const Described& described, const Operands& operands) {
  for (int t = 0; t < kTensors; ++t)
    DNNSHIM_TRY(require_non_null({{described.name(t), operands.tensors[t]}}));
  return {};
}

Status check(const Described& described, Problem& problem) {
  const TensorArgument image{described.name(kImage), described.image, nullptr};
  const TensorArgument result{described.name(kResult), described.result, nullptr};
  DNNSHIM_TRY(require_matching_ranks(described));
  DNNSHIM_TRY(require_descriptor(result));
  TensorDescriptor filter;
  DNNSHIM_TRY(read_inputs(described, described.direction == Direction::forward, filter, problem));
  DNNSHIM_TRY(require_plain_layout(result));

  Shape shape;
  DNNSHIM_TRY(find_result_shape(described, filter.shape.rank, shape));
  if (described.result->shape != shape)
    return bad_param(result.name, " is ", to_text(described.result->shape), " but must be ", to_text(shape));
  if (problem.filters % problem.groups != 0)
    return bad_param(problem.filters, " filters do not divide into ", problem.groups, " groups");
  DNNSHIM_TRY(as_not_supported(require_same_type(image, {described.name(kFilter), &filter, nullptr})));
  const bool is_int8 = problem.type == ElementType::int8;
  problem.has_f32_result = is_int8 && described.result->type == CUDNN_DATA_FLOAT;
  if (!problem.has_f32_result) DNNSHIM_TRY(as_not_supported(require_same_type(image, result)));
  problem.strides[kResult] = described.result->strides;
  if (is_int8) return check_sums_of_int8(described.convolution->compute_type, problem);
  if (keeps_true_f32(problem)) problem = in_true_f32(problem);
  return read_compute_type(described.convolution->compute_type, problem);
}

Status check_columns(const Described& described, Problem& problem) {
  DNNSHIM_TRY(require_matching_inputs(described));
  TensorDescriptor filter;
  DNNSHIM_TRY(read_inputs(described, false, filter, problem));
  Shape shape;
  return find_result_shape(described, filter.shape.rank, shape);
}

Status check_bias_gradient(const TensorArgument& dy, const TensorArgument& db, BiasGradient& gradient) {
  DNNSHIM_TRY(require_tensor(dy));
  DNNSHIM_TRY(require_tensor(db));
  DNNSHIM_TRY(read_type(dy, false, gradient.type));
  DNNSHIM_TRY(require_plain_layout(db));
  DNNSHIM_TRY(require_one_per_channel(db, dy));
  DNNSHIM_TRY(require_same_type(dy, db));
  gradient.shape = dy.descriptor->shape;
  gradient.dy_strides = dy.descriptor->strides;
  gradient.db_stride = db.descriptor->strides[1];
  return {};
}

Status check_epilogue(const TensorArgument& y, const TensorArgument& z, const TensorArgument& bias,
                      const ActivationDescriptor* activation, Operands& operands) {
  DNNSHIM_TRY(require_tensor(z));
  DNNSHIM_TRY(require_tensor(bias));
  DNNSHIM_TRY(require_non_null({{"the activation descriptor", activation}}));
  if (bias.descriptor->shape.rank != y.descriptor->shape.rank) return require_one_per_channel(bias, y);
  DNNSHIM_TRY(as_not_supported(require_one_per_channel(bias, y), CUDNN_STATUS_NOT_SUPPORTED_SHAPE));
  if (y.descriptor->type != CUDNN_DATA_INT8) {
    DNNSHIM_TRY(as_not_supported(require_same_type(bias, y), CUDNN_STATUS_NOT_SUPPORTED_DATA_TYPE));
  } else if (bias.descriptor->type != CUDNN_DATA_FLOAT) {
    return {CUDNN_STATUS_NOT_SUPPORTED_DATA_TYPE, "the bias of an int8 y must be f32"};
  }
  DNNSHIM_TRY(as_not_supported(require_same_shape(z, y), CUDNN_STATUS_NOT_SUPPORTED_SHAPE));
  DNNSHIM_TRY(as_not_supported(require_same_type(z, y), CUDNN_STATUS_NOT_SUPPORTED_SHAPE));
  DNNSHIM_TRY(require_plain_layout(z));
  DNNSHIM_TRY(require_plain_layout(bias));
  if (activation->mode != CUDNN_ACTIVATION_RELU && activation->mode != CUDNN_ACTIVATION_IDENTITY)
    return not_supported("the fused activation must be RELU or IDENTITY, not mode ", activation->mode);
  operands.prior = {.data = z.data, .strides = z.descriptor->strides};
  operands.bias = {.data = bias.data, .strides = {0, bias.descriptor->strides[1]}};
  operands.relu = activation->mode == CUDNN_ACTIVATION_RELU;
  return {};
}

}  // namespace dnnshim::convolution
