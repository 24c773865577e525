#include "ops/softmax/check.h"

#include <string>

#include "core/data_type.h"
#include "core/required.h"
#include "core/scalar.h"

namespace dnnshim::softmax {
namespace {

constexpr int kMinRank = 3;

std::string to_text(const Shape& shape) {
  std::string text;
  for (int d = 0; d < shape.rank; ++d) text += concat(d == 0 ? "" : "x", shape.dims[d]);
  return text;
}

Status check_tensor(const TensorArgument& tensor, const TensorArgument& output) {
  if (tensor.descriptor == nullptr) return bad_param("the descriptor of ", tensor.name, " is null");
  DNNSHIM_TRY(require_non_null({{tensor.name, tensor.data}}));
  const Shape& shape = tensor.descriptor->shape;
  if (shape.rank == 0) return bad_param("the descriptor of ", tensor.name, " was never set");
  if (shape.rank < kMinRank) return bad_param(tensor.name, " has rank ", shape.rank, ", below ", kMinRank);
  if (shape != output.descriptor->shape) {
    return bad_param("shapes differ: ", tensor.name, " is ", to_text(shape), " and ", output.name, " is ",
                     to_text(output.descriptor->shape));
  }
  if (tensor.descriptor->type != output.descriptor->type) {
    return bad_param("data types differ: ", tensor.name, " has ", tensor.descriptor->type, " and ",
                     output.name, " has ", output.descriptor->type);
  }
  return {};
}

Status read_algorithm(cudnnSoftmaxAlgorithm_t requested, const Settings& settings, Algorithm& algorithm) {
  switch (requested) {
    case CUDNN_SOFTMAX_FAST:
      algorithm = settings.accurate_softmax ? Algorithm::accurate : Algorithm::fast;
      return {};
    case CUDNN_SOFTMAX_ACCURATE: algorithm = Algorithm::accurate; return {};
    case CUDNN_SOFTMAX_LOG: algorithm = Algorithm::log; return {};
  }
  return unknown_enumerator("unknown softmax algorithm ", requested);
}

Status read_mode(cudnnSoftmaxMode_t requested, Mode& mode) {
  switch (requested) {
    case CUDNN_SOFTMAX_MODE_INSTANCE: mode = Mode::instance; return {};
    case CUDNN_SOFTMAX_MODE_CHANNEL: mode = Mode::channel; return {};
  }
  return unknown_enumerator("unknown softmax mode ", requested);
}

Status read_type(cudnnDataType_t requested, Direction direction, ElementType& type) {
  const std::optional<ElementType> known = to_element_type(requested);
  if (!known) return not_supported("softmax does not compute on data type ", requested);
  if (known == ElementType::int8 && direction == Direction::backward) {
    return not_supported("softmax has no int8 gradient");
  }
  type = *known;
  return {};
}

Status check_layout(const TensorArgument& argument) {
  const TensorDescriptor& tensor = *argument.descriptor;
  if (tensor.channels_per_vector > 1) return not_supported(argument.name, " has the format NCHW_VECT_C");
  std::int64_t elements = 1;
  for (int d = 0; d < tensor.shape.rank; ++d) {
    if (tensor.strides[d] < 0 && tensor.shape.dims[d] > 1) {
      return not_supported(argument.name, " has a negative stride in dimension ", d);
    }
    // Overlapping strides let a descriptor count more elements than its bytes could hold.
    if (__builtin_mul_overflow(elements, tensor.shape.dims[d], &elements)) {
      return not_supported(argument.name, " has 2^63 elements or more");
    }
  }
  return {};
}

}  // namespace

Status check(const Call& call, const Settings& settings, Problem& problem) {
  const TensorArgument& output = call.tensors[kOutput];
  for (const TensorArgument& tensor : call.tensors) DNNSHIM_TRY(check_tensor(tensor, output));
  DNNSHIM_TRY(require_non_null({{"alpha", call.alpha}, {"beta", call.beta}}));
  DNNSHIM_TRY(read_algorithm(call.algorithm, settings, problem.algorithm));
  DNNSHIM_TRY(read_mode(call.mode, problem.mode));

  DNNSHIM_TRY(read_type(output.descriptor->type, call.direction, problem.type));
  for (std::size_t t = 0; t < call.tensors.size(); ++t) {
    DNNSHIM_TRY(check_layout(call.tensors[t]));
    problem.strides[t] = call.tensors[t].descriptor->strides;
  }
  problem.direction = call.direction;
  problem.shape = output.descriptor->shape;
  problem.alpha = read_scalar(call.alpha, problem.type);
  problem.beta = read_scalar(call.beta, problem.type);
  return {};
}

}  // namespace dnnshim::softmax
