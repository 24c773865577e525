// The reduction descriptor and the size of its indices, on our library and on real cuDNN.
#include <cudnn.h>

#include <array>
#include <bit>

#include "abi/same_transcript.h"

namespace dnnshim::test {
namespace {

TEST_CASE("Reduction descriptors agree with cuDNN") {
  require_same_transcript([](void* library, std::ostream& out) {
    cudnnTensorDescriptor_t tensor = nullptr;
    DNNSHIM_FIND(library, cudnnCreateTensorDescriptor)(&tensor);
    DNNSHIM_FIND(library, cudnnSetTensor4dDescriptorEx)(tensor, CUDNN_DATA_HALF, 2, 1, 3, 5, 100, 100, 10, 2);
    cudnnReduceTensorDescriptor_t descriptor = nullptr;
    DNNSHIM_FIND(library, cudnnCreateReduceTensorDescriptor)(&descriptor);
    // As ints, since some values are outside their enumerations.
    const auto set = std::bit_cast<int (*)(void*, int, int, int, int, int)>(
        DNNSHIM_FIND(library, cudnnSetReduceTensorDescriptor));
    const auto get = std::bit_cast<int (*)(void*, int*, int*, int*, int*, int*)>(
        DNNSHIM_FIND(library, cudnnGetReduceTensorDescriptor));
    std::array<int, 5> got{};
    out << set(descriptor, 3, 1, 1, 1, 1) << set(nullptr, 0, 0, 0, 0, 0)
        << get(nullptr, &got[0], &got[1], &got[2], &got[3], &got[4]);
    for (int i = 0; i < 5 * 12; ++i) {
      std::array<int, 5> given{0, 0, 0, 1, 0};
      given[i / 12] = i % 12 - 1;
      out << set(descriptor, given[0], given[1], given[2], given[3], given[4]) << ' '
          << get(descriptor, &got[0], &got[1], &got[2], &got[3], &got[4]);
      for (const int value : got) out << ' ' << value;
      std::size_t bytes = 1;
      out << DNNSHIM_FIND(library, cudnnGetReductionIndicesSize)(nullptr, descriptor, tensor, tensor, &bytes)
          << bytes << '\n';
    }
    out << DNNSHIM_FIND(library, cudnnCreateReduceTensorDescriptor)(nullptr)
        << DNNSHIM_FIND(library, cudnnDestroyReduceTensorDescriptor)(nullptr)
        << DNNSHIM_FIND(library, cudnnDestroyReduceTensorDescriptor)(descriptor)
        << DNNSHIM_FIND(library, cudnnDestroyTensorDescriptor)(tensor);
  });
}

}  // namespace
}  // namespace dnnshim::test
