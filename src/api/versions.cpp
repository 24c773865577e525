#include "api/versions.h"

#include <atomic>
#include <exception>
#include <limits>

#include "core/required.h"
#include "core/settings.h"
#include "cuda/device.h"
#include "forward/real_function.h"

namespace dnnshim::api {
namespace {

std::size_t real_answer_or(std::size_t ours, forward::RealFunction<std::size_t()>& real) noexcept {
  const auto function = forward::real_library_if_available() != nullptr ? real.if_loaded() : nullptr;
  return function != nullptr ? function() : ours;
}

// A wrong value is left for cudnnCreate to report.
std::size_t version_in_environment() noexcept {
  try {
    std::size_t version = 0;
    return read_version_override(version).ok() ? version : 0;
  } catch (const std::exception&) {
    return 0;
  }
}

constexpr std::size_t kNotFixed = std::numeric_limits<std::size_t>::max();
constinit std::atomic<std::size_t> fixed_override = kNotFixed;

}  // namespace

void fix_version_override() noexcept {
  fixed_override.store(version_in_environment(), std::memory_order_relaxed);
}

std::size_t get_version() noexcept {
  std::size_t chosen = fixed_override.load(std::memory_order_relaxed);
  if (chosen == kNotFixed) chosen = version_in_environment();
  if (chosen != 0) return chosen;
  const forward::RealLibrary* real = forward::real_library_if_available();
  return real != nullptr ? real->version : CUDNN_VERSION;
}

std::size_t get_max_device_version() noexcept {
  return real_answer_or(CUDNN_MAX_DEVICE_VERSION, DNNSHIM_REAL_FUNCTION(cudnnGetMaxDeviceVersion));
}

std::size_t get_cudart_version() noexcept {
#if DNNSHIM_HAS_CUDA
  const auto ours = static_cast<std::size_t>(cuda::runtime_version());
#else
  const std::size_t ours = 0;
#endif
  return real_answer_or(ours, DNNSHIM_REAL_FUNCTION(cudnnGetCudartVersion));
}

Status get_property(libraryPropertyType property, int* value) {
  DNNSHIM_TRY(require_non_null({{"value", value}}));
  const auto version = static_cast<int>(get_version());
  switch (property) {
    case MAJOR_VERSION: *value = version / 10000; return {};
    case MINOR_VERSION: *value = version / 100 % 100; return {};
    case PATCH_LEVEL: *value = version % 100; return {};
  }
  return unknown_enumerator("unknown property ", property);
}

Status check_version() {
  return forward::real_library_if_available() != nullptr ? leave_to_real() : Status{};
}

}  // namespace dnnshim::api
