#pragma once

#include <cudnn.h>

#include "core/status.h"

namespace dnnshim::api {

Status create_handle(cudnnHandle_t* handle);
Status destroy_handle(cudnnHandle_t handle);
Status set_stream(cudnnHandle_t handle, cudaStream_t stream);
Status get_stream(cudnnHandle_t handle, cudaStream_t* stream);

}  // namespace dnnshim::api
