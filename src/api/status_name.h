#pragma once

#include <cudnn.h>

namespace dnnshim::api {

const char* status_name(cudnnStatus_t status) noexcept;

}  // namespace dnnshim::api
