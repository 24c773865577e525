#include "api/handles.h"

#include <memory>

#include "core/handle.h"
#include "core/required.h"
#include "cuda/device.h"

namespace dnnshim::api {
namespace {

Status attach_gpu([[maybe_unused]] Handle& handle) {
#if DNNSHIM_HAS_CUDA
  const auto device = std::make_shared<cuda::Device>();
  handle.device = device;
  return cuda::open_current_device(*device);
#else
  return {CUDNN_STATUS_NOT_INITIALIZED, "this dnnshim was built without CUDA"};
#endif
}

}  // namespace

Status create_handle(cudnnHandle_t* handle) {
  DNNSHIM_TRY(require_non_null({{"handle", handle}}));
  *handle = nullptr;
  auto created = std::make_unique<cudnnContext>();
  DNNSHIM_TRY(read_settings(created->settings));
  if (created->settings.backend == Backend::cuda) {
    // The CPU backend is never a fallback: it would be handed device pointers.
    if (const Status status = attach_gpu(*created); !status.ok()) {
      return {status.code(), concat(status.message(), "; set DNNSHIM_BACKEND=cpu to compute on host memory")};
    }
  }
  *handle = created.release();
  return {};
}

Status destroy_handle(cudnnHandle_t handle) {
  delete handle;
  return {};
}

Status set_stream(cudnnHandle_t handle, cudaStream_t stream) {
  DNNSHIM_TRY(require_non_null({{"handle", handle}}));
  handle->stream = stream;
  return {};
}

Status get_stream(cudnnHandle_t handle, cudaStream_t* stream) {
  DNNSHIM_TRY(require_non_null({{"handle", handle}, {"stream", stream}}));
  *stream = handle->stream;
  return {};
}

}  // namespace dnnshim::api
