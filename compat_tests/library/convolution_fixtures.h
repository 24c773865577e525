#pragma once

#include "library/owned.h"

namespace dnnshim::test {

using Floats = std::vector<float>;
using Ints = std::vector<int>;

struct Filter : DNNSHIM_OWNED(Filter) {
  explicit Filter(const Ints& dims) { set(dims); }

  void set(const Ints& dims, cudnnDataType_t type = CUDNN_DATA_FLOAT) const {
    REQUIRE(cudnnSetFilterNdDescriptor(*this, type, CUDNN_TENSOR_NCHW, static_cast<int>(dims.size()),
                                       dims.data()) == CUDNN_STATUS_SUCCESS);
  }
};

struct Convolution : DNNSHIM_OWNED(Convolution) {
  explicit Convolution(int pad = 0) { set(pad); }

  void set(int pad, cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION,
           cudnnDataType_t type = CUDNN_DATA_FLOAT) const {
    REQUIRE(cudnnSetConvolution2dDescriptor(*this, pad, pad, 1, 1, 1, 1, mode, type) == CUDNN_STATUS_SUCCESS);
  }
};

struct Activation : DNNSHIM_OWNED(Activation) {
  Activation() { set(CUDNN_ACTIVATION_RELU); }

  void set(cudnnActivationMode_t mode) const {
    REQUIRE(cudnnSetActivationDescriptor(*this, mode, CUDNN_NOT_PROPAGATE_NAN, 0) == CUDNN_STATUS_SUCCESS);
  }
};

}  // namespace dnnshim::test
