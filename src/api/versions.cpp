#include "api/versions.h"

#include "core/required.h"
#include "cuda/device.h"

namespace dnnshim::api {

std::size_t get_version() noexcept { return CUDNN_VERSION; }

std::size_t get_max_device_version() noexcept { return CUDNN_MAX_DEVICE_VERSION; }

std::size_t get_cudart_version() noexcept {
#if DNNSHIM_HAS_CUDA
  return static_cast<std::size_t>(cuda::runtime_version());
#else
  return 0;
#endif
}

Status get_property(libraryPropertyType property, int* value) {
  DNNSHIM_TRY(require_non_null({{"value", value}}));
  switch (property) {
    case MAJOR_VERSION: *value = CUDNN_MAJOR; return {};
    case MINOR_VERSION: *value = CUDNN_MINOR; return {};
    case PATCH_LEVEL: *value = CUDNN_PATCHLEVEL; return {};
  }
  return bad_param("unknown property ", property);
}

Status check_version() { return {}; }

}  // namespace dnnshim::api
