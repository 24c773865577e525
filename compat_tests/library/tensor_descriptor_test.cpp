// Where we differ from cuDNN on purpose. The rest is compared live in abi/live_queries_test.cpp.
#include <climits>

#include "library/fixtures.h"

namespace dnnshim::test {
namespace {

struct Description {
  cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
  cudnnDataType_t type = CUDNN_DATA_BOOLEAN;
  int rank = 0;
  std::array<int, 3> dims{};
  std::array<int, 3> strides{};

  bool operator==(const Description&) const = default;
};

Description describe(const Tensor& tensor, int max_rank = 3) {
  Description read;
  read.status = cudnnGetTensorNdDescriptor(tensor, max_rank, &read.type, &read.rank, read.dims.data(),
                                           read.strides.data());
  return read;
}

TEST_CASE("A tensor may have more than 2^31 elements") {
  const Tensor tensor(CUDNN_DATA_FLOAT, {271392, 8481, 1});
  CHECK(tensor.bytes() == std::size_t{271392} * 8481 * 4);
  CHECK(describe(tensor).strides == std::array{8481, 1, 1});
}

TEST_CASE("A stride that does not fit an int is not read back truncated") {
  const Tensor tensor(CUDNN_DATA_INT8, {2, 65536, 65536});
  CHECK(tensor.bytes() == std::size_t{1} << 33);
  CHECK(describe(tensor) == Description{.status = CUDNN_STATUS_NOT_SUPPORTED});
  CHECK_THAT(last_error(), ContainsSubstring("4294967296"));
}

TEST_CASE("A setter that fails changes nothing, and names the cause") {
  const Tensor tensor(CUDNN_DATA_HALF, {2, 3, 4});
  const Description before = describe(tensor);
  const std::array huge{INT_MAX, INT_MAX, INT_MAX};

  CHECK(cudnnSetTensor4dDescriptorEx(tensor, CUDNN_DATA_FLOAT, 5, 5, 5, 5, 1, 1, 0, 1) ==
        CUDNN_STATUS_BAD_PARAM);
  CHECK_THAT(last_error(), ContainsSubstring("dimension 2 is 5 but has stride 0"));
  CHECK(cudnnSetTensorNdDescriptor(tensor, CUDNN_DATA_FLOAT, 3, huge.data(), nullptr) ==
        CUDNN_STATUS_BAD_PARAM);
  CHECK_THAT(last_error(), ContainsSubstring("strides is null"));
  CHECK(cudnnSetTensorNdDescriptorEx(tensor, CUDNN_TENSOR_NCHW_VECT_C, CUDNN_DATA_INT8x4, 3, nullptr) ==
        CUDNN_STATUS_BAD_PARAM);
  CHECK_THAT(last_error(), ContainsSubstring("dims is null"));
  CHECK(cudnnSetTensorNdDescriptor(tensor, CUDNN_DATA_INT8, 3, huge.data(), huge.data()) ==
        CUDNN_STATUS_NOT_SUPPORTED);
  CHECK(cudnnSetTensorNdDescriptorEx(tensor, CUDNN_TENSOR_NHWC, CUDNN_DATA_INT8, 3, huge.data()) ==
        CUDNN_STATUS_NOT_SUPPORTED);
  CHECK(cudnnSetTensorNdDescriptorEx(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2, huge.data()) ==
        CUDNN_STATUS_NOT_SUPPORTED);
  CHECK_THAT(last_error(), ContainsSubstring("2^63 bytes"));
  CHECK(describe(tensor) == before);
}

TEST_CASE("A rank 2 NHWC tensor is packed") {
  CHECK(describe(Tensor(CUDNN_DATA_FLOAT, {2, 7}, CUDNN_TENSOR_NHWC)).strides == std::array{7, 1, 0});
}

TEST_CASE("A getter writes only the dimensions asked for") {
  const Tensor tensor(CUDNN_DATA_INT8x4, {2, 8, 3}, CUDNN_TENSOR_NCHW_VECT_C);
  CHECK(describe(tensor, 1).dims == std::array{2, 0, 0});
  CHECK(describe(tensor, 2).dims == std::array{2, 8, 0});
}

}  // namespace
}  // namespace dnnshim::test
