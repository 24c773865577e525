#pragma once

#include <cudnn.h>

#include <array>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "support/catch.h"
#include "support/scoped_variable.h"

// Owners of the library's objects, made through the public API.
namespace dnnshim::test {

using Catch::Matchers::ContainsSubstring;

inline constexpr cudnnStatus_t kSuccess = CUDNN_STATUS_SUCCESS;

inline std::string last_error() {
  std::array<char, 1024> text{};
  cudnnGetLastErrorString(text.data(), text.size());
  return text.data();
}

inline void succeed(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) FAIL(last_error());
}

// A real cuDNN on this machine must not answer for us.
inline const ScopedVariable kNoForwarding("DNNSHIM_FORWARD", "off");

struct CpuEnvironment {
  ScopedVariable real_library{"DNNSHIM_CUDNN", ""};
  ScopedVariable backend{"DNNSHIM_BACKEND", "cpu"};
  ScopedVariable softmax{"DNNSHIM_SOFTMAX", ""};
};

class CpuHandle {
 public:
  explicit CpuHandle(const char* softmax_setting = "") {
    const CpuEnvironment environment;
    const ScopedVariable softmax("DNNSHIM_SOFTMAX", softmax_setting);
    REQUIRE(cudnnCreate(&handle_) == CUDNN_STATUS_SUCCESS);
  }
  CpuHandle(const CpuHandle&) = delete;
  ~CpuHandle() { cudnnDestroy(handle_); }

  operator cudnnHandle_t() const { return handle_; }

 private:
  cudnnHandle_t handle_ = nullptr;
};

class Tensor {
 public:
  Tensor() { REQUIRE(cudnnCreateTensorDescriptor(&tensor_) == CUDNN_STATUS_SUCCESS); }

  Tensor(cudnnDataType_t type, const std::vector<int>& dims, cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW)
      : Tensor() {
    const int rank = static_cast<int>(dims.size());
    REQUIRE(cudnnSetTensorNdDescriptorEx(tensor_, format, type, rank, dims.data()) == CUDNN_STATUS_SUCCESS);
  }

  Tensor(cudnnDataType_t type, const std::vector<int>& dims, const std::vector<int>& strides) : Tensor() {
    const int rank = static_cast<int>(dims.size());
    REQUIRE(cudnnSetTensorNdDescriptor(tensor_, type, rank, dims.data(), strides.data()) ==
            CUDNN_STATUS_SUCCESS);
  }

  Tensor(const Tensor&) = delete;
  ~Tensor() { cudnnDestroyTensorDescriptor(tensor_); }

  operator cudnnTensorDescriptor_t() const { return tensor_; }

  std::size_t bytes() const {
    std::size_t size = 0;
    REQUIRE(cudnnGetTensorSizeInBytes(tensor_, &size) == CUDNN_STATUS_SUCCESS);
    return size;
  }

 private:
  cudnnTensorDescriptor_t tensor_ = nullptr;
};

inline constexpr float kOne = 1;
inline constexpr float kZero = 0;

}  // namespace dnnshim::test
