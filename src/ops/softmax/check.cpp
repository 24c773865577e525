#include "ops/softmax/check.h"

#include "core/data_type.h"
#include "core/required.h"
#include "core/scalar.h"

namespace dnnshim::softmax {
namespace {

constexpr int kMinRank = 3;

Status check_tensor(const TensorArgument& tensor, const TensorArgument& output) {
  DNNSHIM_TRY(require_tensor(tensor));
  const int rank = tensor.descriptor->shape.rank;
  if (rank < kMinRank) return bad_param(tensor.name, " has rank ", rank, ", below ", kMinRank);
  DNNSHIM_TRY(require_same_shape(tensor, output));
  return require_same_type(tensor, output);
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

}  // namespace

Status check(const Call& call, const Settings& settings, Problem& problem) {
  const TensorArgument& output = call.tensors[kOutput];
  for (const TensorArgument& tensor : call.tensors) DNNSHIM_TRY(check_tensor(tensor, output));
  DNNSHIM_TRY(require_non_null({{"alpha", call.alpha}, {"beta", call.beta}}));
  DNNSHIM_TRY(read_algorithm(call.algorithm, settings, problem.algorithm));
  DNNSHIM_TRY(read_mode(call.mode, problem.mode));

  DNNSHIM_TRY(read_type(output.descriptor->type, call.direction, problem.type));
  for (std::size_t t = 0; t < call.tensors.size(); ++t) {
    DNNSHIM_TRY(require_plain_layout(call.tensors[t]));
    problem.strides[t] = call.tensors[t].descriptor->strides;
  }
  problem.direction = call.direction;
  problem.shape = output.descriptor->shape;
  problem.alpha = read_scalar(call.alpha, problem.type);
  problem.beta = read_scalar(call.beta, problem.type);
  return {};
}

}  // namespace dnnshim::softmax
