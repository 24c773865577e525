#pragma once

#include <cudnn.h>

#include <string>
#include <utility>

#include "core/text.h"

namespace dnnshim {

// What a call returns, and on failure the text for cudnnGetLastErrorString. Success allocates nothing.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(cudnnStatus_t code, std::string message) : code_(code), message_(std::move(message)) {}

  bool ok() const { return code_ == CUDNN_STATUS_SUCCESS; }
  cudnnStatus_t code() const { return code_; }
  const std::string& message() const { return message_; }

 private:
  cudnnStatus_t code_ = CUDNN_STATUS_SUCCESS;
  std::string message_;
};

template <class... Parts>
Status bad_param(const Parts&... cause) {
  return {CUDNN_STATUS_BAD_PARAM, concat(cause...)};
}

template <class... Parts>
Status not_supported(const Parts&... cause) {
  return {CUDNN_STATUS_NOT_SUPPORTED, concat(cause...)};
}

}  // namespace dnnshim

// Returns from the calling function if the expression's Status is a failure.
#define DNNSHIM_TRY(...)                                                    \
  do {                                                                      \
    if (::dnnshim::Status tried = (__VA_ARGS__); !tried.ok()) return tried; \
  } while (false)
