#pragma once

#include <cudnn.h>

#include <cstdint>
#include <string>
#include <utility>

#include "core/text.h"

namespace dnnshim {

// What a call returns, and on failure the text for cudnnGetLastErrorString. Success allocates nothing.
class [[nodiscard]] Status {
 public:
  enum class Source : std::uint8_t {
    ours,
    declined,  // the real library may do better, so this is the answer only where there is none
    real,      // the real library has the text, and has told the program's callback
  };

  Status() = default;
  Status(cudnnStatus_t code, std::string message, Source source = Source::ours)
      : code_(code), source_(source), message_(std::move(message)) {}

  bool ok() const { return code_ == CUDNN_STATUS_SUCCESS; }
  cudnnStatus_t code() const { return code_; }
  Source source() const { return source_; }
  const std::string& message() const { return message_; }

 private:
  cudnnStatus_t code_ = CUDNN_STATUS_SUCCESS;
  Source source_ = Source::ours;
  std::string message_;
};

template <class... Parts>
Status bad_param(const Parts&... cause) {
  return {CUDNN_STATUS_BAD_PARAM, concat(cause...)};
}

// Return these two only before anything is written: the call is then forwarded.
template <class... Parts>
Status not_supported(const Parts&... cause) {
  return {CUDNN_STATUS_NOT_SUPPORTED, concat(cause...), Status::Source::declined};
}

// For a value of an enumeration, to which a later cuDNN may have given a meaning.
template <class... Parts>
Status unknown_enumerator(const Parts&... cause) {
  return {CUDNN_STATUS_BAD_PARAM, concat(cause...), Status::Source::declined};
}

// For a call that we have no objection to, but are not to serve.
inline Status leave_to_real() { return {CUDNN_STATUS_NOT_SUPPORTED, {}, Status::Source::declined}; }

inline Status from_real(cudnnStatus_t code) { return {code, {}, Status::Source::real}; }

}  // namespace dnnshim

// Returns from the calling function if the expression's Status is a failure.
#define DNNSHIM_TRY(...)                                                    \
  do {                                                                      \
    if (::dnnshim::Status tried = (__VA_ARGS__); !tried.ok()) return tried; \
  } while (false)
