// The setters and getters of the element-wise operations' descriptors, on our library and on real cuDNN.
#include <cudnn.h>

#include "abi/same_transcript.h"

namespace dnnshim::test {
namespace {

#define DNNSHIM_CALL(function, ...) DNNSHIM_FIND(library, function)(__VA_ARGS__)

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
