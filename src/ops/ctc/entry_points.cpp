#include "ops/ctc/entry_points.h"

#include "core/backend.h"
#include "core/data_type.h"
#include "core/decline.h"
#include "ops/ctc/launch.h"
#include "ops/ctc/plan.h"

namespace dnnshim::ctc {
namespace {

FrameStrides strides_of(const TensorArgument& tensor) {
  const Strides strides = tensor.view().strides;
  return {strides[0], strides[1], strides[2]};
}

Status check_tensors(const Call& call) {
  DNNSHIM_TRY(require_descriptor(call.x));
  const TensorDescriptor& x = *call.x.descriptor;
  if (x.shape.rank != 3)
    return bad_param("x has rank ", x.shape.rank, ", and must be frames by batch by classes");
  if (call.dx.descriptor != nullptr) {
    DNNSHIM_TRY(require_same_shape(call.dx, call.x));
    DNNSHIM_TRY(as_not_supported(require_same_type(call.dx, call.x)));
    DNNSHIM_TRY(require_plain_layout(call.dx));
    if (!call.dx.descriptor->is_nested()) return not_supported("the strides of dx overlap");
  }
  if (x.type != call.descriptor->compute_type)
    return not_supported("x has data type ", x.type, ", and the compute type is ",
                         call.descriptor->compute_type);
  return require_plain_layout(call.x);
}

Status check_host_lengths(const Call& call, Problem& problem) {
  DNNSHIM_TRY(
      require_non_null({{"label_lengths", call.label_lengths}, {"input_lengths", call.input_lengths}}));
  problem.max_label_length = 0;
  for (int n = 0; n < problem.batch; ++n) {
    const int frames = call.input_lengths[n];
    const int length = call.label_lengths[n];
    if (frames < 0 || frames > problem.frames)
      return bad_param("sequence ", n, " has ", frames, " frames, outside 0 to ", problem.frames);
    if (length < 0) return bad_param("sequence ", n, " has a label length of ", length);
    problem.max_label_length = std::max(problem.max_label_length, length);
    problem.host_labels += length;
  }
  return problem.host_labels > INT32_MAX ? bad_param("the label lengths add up to ", problem.host_labels)
                                         : Status{};
}

Status check(const Call& call, Problem& problem) {
  constexpr double kMostStates = 0x1p40;
  constexpr int kLargestCount = 1 << 28;
  DNNSHIM_TRY(require_ours(call.handle, Operation::ctc));
  // Only there was it measured against cuDNN.
  if (!call.handle->has_gpu() || call.handle->device().facts.tensor_cores != TensorCores::hopper)
    DNNSHIM_TRY(require_no_real_cudnn(call.handle, Operation::ctc));
  DNNSHIM_TRY(require_non_null({{"the CTC descriptor", call.descriptor}}));
  DNNSHIM_TRY(check_tensors(call));
  const CtcDescriptor& given = *call.descriptor;
  if (call.algorithm != CUDNN_CTC_LOSS_ALGO_DETERMINISTIC &&
      call.algorithm != CUDNN_CTC_LOSS_ALGO_NON_DETERMINISTIC)
    return not_supported("unknown CTC algorithm ", call.algorithm);
  if (given.normalization != CUDNN_LOSS_NORMALIZATION_NONE &&
      given.normalization != CUDNN_LOSS_NORMALIZATION_SOFTMAX)
    return unknown_enumerator("unknown normalisation mode ", given.normalization);

  const auto& dims = call.x.descriptor->shape.dims;
  problem = {.type = compute_type_of(given.compute_type),
             .frames = static_cast<int>(dims[0]),
             .batch = static_cast<int>(dims[1]),
             .classes = static_cast<int>(dims[2]),
             .max_label_length = given.max_label_length,
             .takes_logits = given.normalization == CUDNN_LOSS_NORMALIZATION_SOFTMAX,
             .skips_impossible = given.skips_impossible,
             .are_labels_on_host = call.are_labels_on_host,
             .x = strides_of(call.x),
             .dx = strides_of(call.dx)};
  if (call.are_labels_on_host) DNNSHIM_TRY(check_host_lengths(call, problem));
  if (problem.max_label_length < 0)
    return bad_param("the descriptor's longest label is ", problem.max_label_length);
  const int longest = problem.longest_alignable();
  if (std::max(longest, problem.batch) > kLargestCount ||
      (longest + 1.0) * problem.frames * problem.batch > kMostStates)
    return not_supported("no GPU holds the workspace for labels of ", longest, " in ", problem.batch,
                         " sequences of ", problem.frames, " frames");
  return {};
}

}  // namespace

Status measure_workspace(const Call& call, std::size_t* bytes) {
  Problem problem;
  DNNSHIM_TRY(check(call, problem));
  return give({{"bytes", bytes, workspace_bytes(problem)}});
}

Status check_and_run(const Call& call) {
  Problem problem;
  DNNSHIM_TRY(check(call, problem));
  DNNSHIM_TRY(require_non_null({{"x", call.x.data},
                                {"label_lengths", call.label_lengths},
                                {"input_lengths", call.input_lengths},
                                {"costs", call.costs}}));
  if (problem.max_label_length > 0) DNNSHIM_TRY(require_non_null({{"labels", call.labels}}));
  if (call.dx.data != nullptr) DNNSHIM_TRY(require_descriptor(call.dx));
  DNNSHIM_TRY(require_space("the workspace", call.workspace, call.workspace_bytes, workspace_bytes(problem)));
  for (std::int64_t i = 0; i < problem.host_labels; ++i) {
    if (call.labels[i] < 0 || call.labels[i] >= problem.classes)
      return bad_param("label ", i, " is ", call.labels[i], ", and there are ", problem.classes, " classes");
  }
  return run_on_backend(*call.handle, problem,
                        Operands{call.x.data, call.labels, call.label_lengths, call.input_lengths, call.costs,
                                 call.dx.written(), call.workspace});
}

}  // namespace dnnshim::ctc
