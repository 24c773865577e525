#pragma once

#include <cudnn.h>

#include <exception>
#include <new>
#include <type_traits>

#include "api/errors.h"
#include "core/status.h"

namespace dnnshim::api {

struct Unimplemented {};
inline constexpr Unimplemented kUnimplemented;

// Every exported function is one call of this. It turns a Status or an exception into a code and a last
// error. It has no catch-all: the only foreign exception here is a thread's cancellation, which must keep
// unwinding.
template <auto kImplementation, class... Arguments>
auto cross_boundary(const char* function, [[maybe_unused]] Arguments... arguments) {
  if constexpr (std::is_same_v<std::decay_t<decltype(kImplementation)>, Unimplemented>) {
    return report_failure(function, CUDNN_STATUS_NOT_SUPPORTED, "dnnshim does not implement this function");
  } else if constexpr (std::is_same_v<decltype(kImplementation(arguments...)), Status>) {
    try {
      const Status status = kImplementation(arguments...);
      if (status.ok()) return CUDNN_STATUS_SUCCESS;
      return report_failure(function, status.code(), status.message().c_str());
    } catch (const std::bad_alloc&) {
      return report_failure(function, CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED,
                            "out of host memory");
    } catch (const std::exception& error) {
      return report_failure(function, CUDNN_STATUS_INTERNAL_ERROR, error.what());
    }
  } else {
    static_assert(noexcept(kImplementation(arguments...)),
                  "a function with no status cannot report a failure");
    return kImplementation(arguments...);
  }
}

}  // namespace dnnshim::api
