// Calls for the NaN watch to scan on the GPU. In each type and layout one is clean and one overflows in its
// last element. Gaps between elements hold NaN, and allocations have no slack for a stray read to hide in.
#include <cudnn.h>

#include <array>
#include <vector>

#include "check.h"
#include "core/data_type.h"
#include "core/host_element.h"
#include "core/index_map.h"

namespace {

struct Layout {
  std::array<int, 4> dims;
  std::array<int, 4> strides;
};

constexpr std::array<Layout, 4> kLayouts{{{{1, 3, 1, 1}, {3, 1, 1, 1}},
                                          {{7, 5, 129, 131}, {84495, 16899, 131, 1}},
                                          {{3, 5, 7, 9}, {400, 1, 50, 5}},
                                          {{3, 5, 7, 9}, {1000, 190, 23, 2}}}};

void softmax(cudnnHandle_t handle, cudnnDataType_t type, const Layout& layout, double last) {
  cudnnTensorDescriptor_t tensor = nullptr;
  std::size_t bytes = 0;
  CHECK(cudnnCreateTensorDescriptor(&tensor));
  CHECK(cudnnSetTensorNdDescriptor(tensor, type, 4, layout.dims.data(), layout.strides.data()));
  CHECK(cudnnGetTensorSizeInBytes(tensor, &bytes));

  dnnshim::IndexMap map;
  for (int d = 0; d < 4; ++d) map.append(layout.dims[d], layout.strides[d]);
  std::vector<unsigned char> host(bytes, 0xff);
  dnnshim::dispatch_host_element(*dnnshim::to_element_type(type), [&]<class Element>(Element) {
    for (std::int64_t i = 0; i < map.size(); ++i) {
      dnnshim::store_element<Element>(host.data(), map.offset(i), i + 1 == map.size() ? last : 0);
    }
  });

  void* data = nullptr;
  CHECK(cudaMalloc(&data, bytes));
  CHECK(cudaMemcpy(data, host.data(), bytes, cudaMemcpyDefault));
  const float narrow_one = 1;
  const double wide_one = 1;
  const double zero = 0;
  const void* one = type == CUDNN_DATA_DOUBLE ? static_cast<const void*>(&wide_one) : &narrow_one;
  CHECK(cudnnSoftmaxForward(handle, CUDNN_SOFTMAX_FAST, CUDNN_SOFTMAX_MODE_CHANNEL, one, tensor, data, &zero,
                            tensor, data));
  CHECK(cudaFree(data));
  CHECK(cudnnDestroyTensorDescriptor(tensor));
}

}  // namespace

int main() {
  cudnnHandle_t handle = nullptr;
  CHECK(cudnnCreate(&handle));
  for (const auto type : {CUDNN_DATA_HALF, CUDNN_DATA_BFLOAT16, CUDNN_DATA_FLOAT, CUDNN_DATA_DOUBLE}) {
    for (const Layout& layout : kLayouts) {
      for (const double last : {1.0, 1024.0}) softmax(handle, type, layout, last);
    }
  }
  CHECK(cudnnDestroy(handle));
}
