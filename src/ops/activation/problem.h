#pragma once

#include <cudnn.h>

#include "elementwise/job.h"

namespace dnnshim::activation {

// Forward, the first input is x. Backward it is y or x, as gradient_reads_y says, and the second is dy.
struct Function {
  cudnnActivationMode_t mode = CUDNN_ACTIVATION_RELU;
  bool is_gradient = false;
  bool keeps_nan = false;
  double coefficient = 0;  // the ceiling, ELU's alpha or swish's beta
  double alpha = 1;
};

constexpr bool gradient_reads_y(cudnnActivationMode_t mode) {
  return mode == CUDNN_ACTIVATION_SIGMOID || mode == CUDNN_ACTIVATION_TANH || mode == CUDNN_ACTIVATION_ELU;
}

}  // namespace dnnshim::activation
