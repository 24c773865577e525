#include "ops/rnn/route.h"

#include "core/backend.h"
#include "cuda/device.h"

namespace dnnshim::rnn {

bool beats_cudnn(const RnnDescriptor& descriptor, const DeviceFacts& facts) {
  constexpr int kMostUnits = 512;
  const bool is_gated = descriptor.cell == CUDNN_LSTM || descriptor.cell == CUDNN_GRU;
  const bool is_16_bit = descriptor.type == CUDNN_DATA_HALF || descriptor.type == CUDNN_DATA_BFLOAT16;
  // PyTorch gives narrower ones to cuDNN's persistent kernel, which is as fast as ours.
  const bool is_wide_f32 = descriptor.type == CUDNN_DATA_FLOAT && descriptor.hidden > 192;
  return facts.tensor_cores == TensorCores::hopper && facts.max_cluster_blocks == kMostClusterBlocks &&
         is_gated && (is_16_bit || is_wide_f32) && descriptor.hidden <= kMostUnits &&
         descriptor.projection == descriptor.hidden;
}

Status require_ours(const Handle* handle, const RnnDescriptor* descriptor) {
  DNNSHIM_TRY(dnnshim::require_ours(handle, Operation::rnn));
  if (!has_real_cudnn(*handle)) return {};
  if (descriptor == nullptr || !handle->has_gpu() || !beats_cudnn(*descriptor, handle->device().facts))
    return leave_to_real();
  // States that were saved without dnnshim have room only for the real library's generator.
  const DropoutDescriptor* dropout = descriptor->live_dropout();
  const bool lacks_generator =
      dropout != nullptr && dropout->states != nullptr && dropout->generator == nullptr;
  return lacks_generator ? leave_to_real() : Status{};
}

}  // namespace dnnshim::rnn
