#include "ops/rnn/entry_points.h"

#include "core/backend.h"
#include "core/data_type.h"
#include "core/gpu_sizes.h"
#include "ops/rnn/check.h"
#include "ops/rnn/launch.h"
#include "ops/rnn/plan.h"
#include "ops/rnn/route.h"

namespace dnnshim::rnn {
namespace {

Spaces spaces_for(const Handle& handle, const Problem& problem) {
  if (handle.settings.backend == Backend::cuda) return gpu_spaces(problem);
  return {0, problem.pass == Pass::inference ? 0 : cpu_reserve_bytes(problem)};
}

// One gate's matrix or bias, for cudnnGetRNNWeightParams. One that the RNN lacks has rank 0 and no address.
struct Parameter {
  Status find(const Matrix& matrix, int gate, cudnnDataType_t type, const void* weights,
              std::size_t weight_bytes) {
    tensor.setter = TensorSetting::Setter::real_library;  // no setter takes rank 0
    if (matrix.rows == 0) return {};
    const std::size_t bytes = matrix.gate_elements() * facts_of(type).bytes();
    const std::size_t offset = matrix.offset * facts_of(type).bytes() + gate * bytes;
    if (offset + bytes > weight_bytes)
      return bad_param("the weight space has ", weight_bytes, " bytes, and this parameter ends at ",
                       offset + bytes);
    // Programs pass null to learn the offset.
    address = reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(weights) +
                                      offset);  // NOLINT(performance-no-int-to-ptr)
    tensor.setter = TensorSetting::Setter::packed;
    const int dims[] = {1, matrix.rows, matrix.columns};
    return describe_packed(CUDNN_TENSOR_NCHW, type, 3, dims, tensor);
  }

  void give_to(cudnnTensorDescriptor_t descriptor, void** place) const {
    if (descriptor != nullptr) descriptor->assign(tensor);
    give_if_asked(place, address);
  }

  TensorSetting tensor{};
  void* address = nullptr;
};

}  // namespace

Status check_and_run(const Call& call) {
  DNNSHIM_TRY(require_ours(call.handle, call.descriptor));
  Problem problem;
  Operands operands;
  DNNSHIM_TRY(check(call, problem, operands));
  const Spaces needed = spaces_for(*call.handle, problem);
  DNNSHIM_TRY(require_space("the workspace", operands.workspace, call.workspace_bytes, needed.workspace));
  DNNSHIM_TRY(require_space("the reserve space", operands.reserve, call.reserve_bytes, needed.reserve));
  return run_on_backend(*call.handle, problem, operands);
}

Status get_weight_space_size(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor, std::size_t* bytes) {
  DNNSHIM_TRY(require_ours(handle, descriptor));
  Network net;
  DNNSHIM_TRY(check_network(descriptor, net));
  return give({{"bytes", bytes,
                static_cast<std::size_t>(net.weight_elements() * facts_of(descriptor->type).bytes())}});
}

Status get_weight_params(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor, int pseudo_layer,
                         std::size_t weight_bytes, const void* weights, int id,
                         cudnnTensorDescriptor_t matrix_desc, void** matrix,
                         cudnnTensorDescriptor_t bias_desc, void** bias) {
  DNNSHIM_TRY(require_ours(handle, descriptor));
  Network net;
  DNNSHIM_TRY(check_network(descriptor, net));
  const int layer = pseudo_layer / net.directions;
  const int direction = pseudo_layer % net.directions;
  if (pseudo_layer < 0 || layer >= net.layers) return bad_param("the RNN has no pseudo-layer ", pseudo_layer);
  if (id < 0 || id > 2 * net.gates())
    return bad_param("the linear layer id is ", id, ", outside 0 to ", 2 * net.gates());
  const cudnnDataType_t type = descriptor->type;
  if (!is_aligned(weights, facts_of(type).bytes()))
    return bad_param("the weight space is not aligned to its elements");
  if ((matrix_desc == nullptr && matrix != nullptr) || (bias_desc == nullptr && bias != nullptr))
    return bad_param("an address is asked for, and its descriptor is null");

  const auto part = static_cast<Part>(id / net.gates());
  Parameter found_matrix;
  Parameter found_bias;
  if (matrix_desc != nullptr)
    DNNSHIM_TRY(
        found_matrix.find(net.matrix(layer, direction, part), id % net.gates(), type, weights, weight_bytes));
  if (bias_desc != nullptr)
    DNNSHIM_TRY(
        found_bias.find(net.bias(layer, direction, part), id % net.gates(), type, weights, weight_bytes));
  found_matrix.give_to(matrix_desc, matrix);
  found_bias.give_to(bias_desc, bias);
  return {};
}

Status get_space_sizes(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor, cudnnForwardMode_t mode,
                       cudnnRNNDataDescriptor_t x_desc, std::size_t* workspace_bytes,
                       std::size_t* reserve_bytes) {
  DNNSHIM_TRY(require_ours(handle, descriptor));
  Problem problem;
  DNNSHIM_TRY(check_sizes({Pass::inference, handle, descriptor, mode, x_desc}, problem));
  Spaces spaces = spaces_for(*handle, problem);
  // A program may size one workspace for training, and use it in every call.
  if (problem.pass == Pass::training) {
    for (const Pass pass : {Pass::inference, Pass::backward_data, Pass::backward_weights}) {
      problem.pass = pass;
      spaces.workspace = std::max(spaces.workspace, spaces_for(*handle, problem).workspace);
    }
  }
  give_if_asked(workspace_bytes, spaces.workspace);
  give_if_asked(reserve_bytes, spaces.reserve);
  return {};
}

Status build_dynamic(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor, int batch) {
  DNNSHIM_TRY(require_ours(handle, descriptor));
  DNNSHIM_TRY(require_non_null({{"the RNN descriptor", descriptor}}));
  return batch > 0 ? Status{} : bad_param("the batch size is ", batch);
}

}  // namespace dnnshim::rnn
