#include <climits>

#include "library/fixtures.h"

namespace dnnshim::test {
namespace {

constexpr float kUnwritten = 7;

// A valid call in either direction, for a test to spoil. `input` is x, or dy.
struct Call {
  const CpuHandle owned_handle;
  const Tensor owned_tensor{CUDNN_DATA_FLOAT, {2, 4, 1}};
  const std::vector<float> source = std::vector<float>(64, 1);
  std::vector<float> destination = std::vector<float>(64, kUnwritten);

  cudnnHandle_t handle = owned_handle;
  cudnnSoftmaxAlgorithm_t algorithm = CUDNN_SOFTMAX_ACCURATE;
  cudnnSoftmaxMode_t mode = CUDNN_SOFTMAX_MODE_CHANNEL;
  const void* alpha = &kOne;
  const void* beta = &kZero;
  cudnnTensorDescriptor_t input_desc = owned_tensor;
  cudnnTensorDescriptor_t output_desc = owned_tensor;
  const void* input = source.data();
  void* output = destination.data();

  cudnnStatus_t forward() const {
    return cudnnSoftmaxForward(handle, algorithm, mode, alpha, input_desc, input, beta, output_desc, output);
  }

  cudnnStatus_t backward() const {
    return cudnnSoftmaxBackward(handle, algorithm, mode, alpha, output_desc, source.data(), input_desc, input,
                                beta, output_desc, output);
  }

  void check_refused(cudnnStatus_t status, const char* cause) const {
    CHECK(forward() == status);
    CHECK_THAT(last_error(), ContainsSubstring("cudnnSoftmaxForward") && ContainsSubstring(cause));
    CHECK(backward() == status);
    CHECK_THAT(last_error(), ContainsSubstring("cudnnSoftmaxBackward") && ContainsSubstring(cause));
    CHECK(destination == std::vector<float>(destination.size(), kUnwritten));
  }

  void check_refused_for_both(const Tensor& tensor, cudnnStatus_t status, const char* cause) {
    input_desc = output_desc = tensor;
    check_refused(status, cause);
  }

  void check_refused_for_input(const Tensor& tensor, cudnnStatus_t status, const char* cause) {
    input_desc = tensor;
    check_refused(status, cause);
  }
};

TEST_CASE("The unspoilt softmax call succeeds") {
  const Call call;
  CHECK(call.forward() == CUDNN_STATUS_SUCCESS);
  CHECK(call.destination[0] == 0.25F);
  CHECK(call.backward() == CUDNN_STATUS_SUCCESS);
  CHECK(call.destination[0] == -3);
}

TEST_CASE("Softmax refuses null arguments") {
  Call call;
  SECTION("handle") { call.handle = nullptr; }
  SECTION("alpha") { call.alpha = nullptr; }
  SECTION("beta") { call.beta = nullptr; }
  SECTION("input descriptor") { call.input_desc = nullptr; }
  SECTION("output descriptor") { call.output_desc = nullptr; }
  SECTION("input") { call.input = nullptr; }
  SECTION("output") { call.output = nullptr; }
  call.check_refused(CUDNN_STATUS_BAD_PARAM, "is null");
}

TEST_CASE("Softmax refuses unknown choices") {
  const int unknown = GENERATE(-1, 3);
  Call call;
  call.mode = static_cast<cudnnSoftmaxMode_t>(unknown);
  call.check_refused(CUDNN_STATUS_BAD_PARAM, "mode");
  call.mode = CUDNN_SOFTMAX_MODE_INSTANCE;
  call.algorithm = static_cast<cudnnSoftmaxAlgorithm_t>(unknown);
  call.check_refused(CUDNN_STATUS_BAD_PARAM, "algorithm");
}

TEST_CASE("Softmax refuses wrong tensors") {
  constexpr cudnnStatus_t kStatus = CUDNN_STATUS_BAD_PARAM;
  Call().check_refused_for_both(Tensor(), kStatus, "never set");
  Call().check_refused_for_both(Tensor(CUDNN_DATA_FLOAT, {2, 4}), kStatus, "rank 2");
  Call().check_refused_for_input(Tensor(CUDNN_DATA_FLOAT, {4, 2, 1}), kStatus, "4x2x1");
  Call().check_refused_for_input(Tensor(CUDNN_DATA_FLOAT, {2, 4, 1, 1}), kStatus, "shapes differ");
  Call().check_refused_for_input(Tensor(CUDNN_DATA_INT32, {2, 4, 1}), kStatus, "types differ");
}

TEST_CASE("Softmax refuses tensors that it cannot compute on") {
  constexpr cudnnStatus_t kStatus = CUDNN_STATUS_NOT_SUPPORTED;
  for (const cudnnDataType_t type : {CUDNN_DATA_INT32, CUDNN_DATA_UINT8, CUDNN_DATA_INT8x4}) {
    Call().check_refused_for_both(Tensor(type, {2, 4, 1}), kStatus, "data type");
  }
  Call().check_refused_for_both(Tensor(CUDNN_DATA_FLOAT, {2, 4, 1}, CUDNN_TENSOR_NCHW_VECT_C), kStatus,
                                "VECT_C");
  Call().check_refused_for_input(Tensor(CUDNN_DATA_FLOAT, {2, 4, 1}, {4, -1, 1}), kStatus, "negative stride");
  Call().check_refused_for_both(Tensor(CUDNN_DATA_FLOAT, {INT_MAX, INT_MAX, INT_MAX}, {1, 1, 1}), kStatus,
                                "2^60");
}

TEST_CASE("Softmax has no int8 gradient") {
  const Tensor bytes(CUDNN_DATA_INT8, {2, 4, 1});
  Call call;
  call.input_desc = call.output_desc = bytes;
  CHECK(call.backward() == CUDNN_STATUS_NOT_SUPPORTED);
  CHECK_THAT(last_error(), ContainsSubstring("int8"));
  CHECK(call.destination[0] == kUnwritten);
}

}  // namespace
}  // namespace dnnshim::test
