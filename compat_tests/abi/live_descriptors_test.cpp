// The setters and getters of the operations' descriptors, on our library and on real cuDNN.
#include <cudnn.h>

#include "abi/same_transcript.h"

namespace dnnshim::test {
namespace {

#define DNNSHIM_CALL(function, ...) DNNSHIM_FIND(library, function)(__VA_ARGS__)

TEST_CASE("The derived descriptors of batch norm agree with cuDNN") {
  require_same_transcript([](void* library, std::ostream& out) {
    cudnnTensorDescriptor_t x = nullptr, first = nullptr, second = nullptr;
    for (auto* made : {&x, &first, &second}) DNNSHIM_CALL(cudnnCreateTensorDescriptor, made);
    const auto print = [&](cudnnStatus_t status, cudnnTensorDescriptor_t derived) {
      cudnnDataType_t type{};
      int rank = 0, dims[CUDNN_DIM_MAX], strides[CUDNN_DIM_MAX];
      DNNSHIM_CALL(cudnnGetTensorNdDescriptor, derived, CUDNN_DIM_MAX, &type, &rank, dims, strides);
      out << status << ' ' << type;
      for (int d = 0; d < rank; ++d) out << ' ' << dims[d] << '/' << strides[d];
      out << '\n';
    };
    const int dims[] = {2, 4, 5, 1, 3, 2};
    for (const auto type :
         {CUDNN_DATA_HALF, CUDNN_DATA_BFLOAT16, CUDNN_DATA_DOUBLE, CUDNN_DATA_INT8, CUDNN_DATA_INT32}) {
      for (int i = 0; i < 16; ++i) {
        DNNSHIM_CALL(cudnnSetTensorNdDescriptorEx, x, CUDNN_TENSOR_NHWC, type, 3 + i / 4, dims);
        print(DNNSHIM_CALL(cudnnDeriveBNTensorDescriptor, first, x, static_cast<cudnnBatchNormMode_t>(i % 4)),
              first);
        print(DNNSHIM_CALL(cudnnDeriveNormTensorDescriptor, first, second, x,
                           static_cast<cudnnNormMode_t>(i % 2), 1 + i % 3 / 2),
              second);
      }
    }
  });
}

TEST_CASE("Activation descriptors agree with cuDNN") {
  require_same_transcript([](void* library, std::ostream& out) {
    cudnnActivationDescriptor_t descriptor = nullptr;
    cudnnActivationMode_t mode{};
    cudnnNanPropagation_t nan{};
    double value = 0;
    DNNSHIM_CALL(cudnnCreateActivationDescriptor, &descriptor);
    for (int i = 0; i < 36; ++i) {
      // The first is valid, since cuDNN leaves a new descriptor's coefficient uninitialised.
      out << DNNSHIM_CALL(cudnnSetActivationDescriptor, descriptor,
                          static_cast<cudnnActivationMode_t>((i + 1) % 9 - 1),
                          static_cast<cudnnNanPropagation_t>((i + 1) % 4 - 1), i - 3.5);
      if (i % 5 == 4) out << DNNSHIM_CALL(cudnnSetActivationDescriptorSwishBeta, descriptor, i * 0.1);
      out << DNNSHIM_CALL(cudnnGetActivationDescriptor, descriptor, &mode, &nan, &value) << mode << nan
          << value;
      out << DNNSHIM_CALL(cudnnGetActivationDescriptorSwishBeta, descriptor, &value) << value << '\n';
    }
    out << DNNSHIM_CALL(cudnnCreateActivationDescriptor, nullptr)
        << DNNSHIM_CALL(cudnnSetActivationDescriptor, nullptr, mode, nan, 0)
        << DNNSHIM_CALL(cudnnSetActivationDescriptorSwishBeta, nullptr, 0)
        << DNNSHIM_CALL(cudnnGetActivationDescriptor, nullptr, &mode, &nan, &value)
        << DNNSHIM_CALL(cudnnGetActivationDescriptorSwishBeta, descriptor, nullptr)
        << DNNSHIM_CALL(cudnnDestroyActivationDescriptor, nullptr)
        << DNNSHIM_CALL(cudnnDestroyActivationDescriptor, descriptor);
  });
}

}  // namespace
}  // namespace dnnshim::test
