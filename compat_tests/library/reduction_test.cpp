#include <cfloat>
#include <cmath>
#include <cstdint>

#include "library/fixtures.h"

namespace dnnshim::test {
namespace {

// One call of cudnnReduceTensor on floats, whose parts a test may change before it runs.
struct ReduceCall {
  ReduceCall(cudnnReduceTensorOp_t op, std::vector<float> terms, const std::vector<int>& a_dims,
             const std::vector<int>& c_dims, cudnnNanPropagation_t nan = CUDNN_NOT_PROPAGATE_NAN)
      : a_desc(CUDNN_DATA_FLOAT, a_dims),
        c_desc(CUDNN_DATA_FLOAT, c_dims),
        a(std::move(terms)),
        c(c_desc.bytes() / sizeof(float), 7),
        indices(c.size(), 77),
        c_data(c.data()) {
    REQUIRE(cudnnCreateReduceTensorDescriptor(&reduction) == CUDNN_STATUS_SUCCESS);
    REQUIRE(cudnnSetReduceTensorDescriptor(reduction, op, CUDNN_DATA_FLOAT, nan,
                                           CUDNN_REDUCE_TENSOR_FLATTENED_INDICES,
                                           CUDNN_32BIT_INDICES) == CUDNN_STATUS_SUCCESS);
    std::size_t bytes = 1;
    REQUIRE(cudnnGetReductionWorkspaceSize(handle, reduction, a_desc, c_desc, &bytes) ==
            CUDNN_STATUS_SUCCESS);
    workspace.resize(bytes);
    REQUIRE(cudnnGetReductionIndicesSize(handle, reduction, a_desc, c_desc, &indices_bytes) ==
            CUDNN_STATUS_SUCCESS);
  }
  ~ReduceCall() { cudnnDestroyReduceTensorDescriptor(reduction); }

  cudnnStatus_t run(float alpha = 1, float beta = 0) {
    return cudnnReduceTensor(handle, reduction, indices.data(), indices_bytes, workspace.data(),
                             workspace.size(), &alpha, a_desc, a.data(), &beta, c_desc, c_data);
  }

  CpuHandle handle;
  cudnnReduceTensorDescriptor_t reduction = nullptr;
  Tensor a_desc;
  Tensor c_desc;
  std::vector<float> a;
  std::vector<float> c;
  std::vector<std::int32_t> indices;
  float* c_data;
  std::size_t indices_bytes = 0;
  std::vector<char> workspace;
};

std::pair<float, int> reduce_row(cudnnReduceTensorOp_t op, const std::vector<float>& row,
                                 cudnnNanPropagation_t nan = CUDNN_NOT_PROPAGATE_NAN) {
  ReduceCall call(op, row, {1, static_cast<int>(row.size()), 1}, {1, 1, 1}, nan);
  REQUIRE(call.run() == CUDNN_STATUS_SUCCESS);
  return {call.c[0], call.indices[0]};
}

TEST_CASE("Each reduction operator gives its formula, and only three write an index") {
  const std::vector<float> row = {2, -4, 0, 4, -4, 4, 2, -3};
  const std::pair<float, int> expected[] = {{1, 77},      {0, 77},  {-4, 1}, {4, 3},     {4, 1},
                                            {0.125F, 77}, {23, 77}, {9, 77}, {-3072, 77}};
  for (int op = 0; op < 9; ++op)
    CHECK(reduce_row(static_cast<cudnnReduceTensorOp_t>(op), row) == expected[op]);
}

TEST_CASE("A minimum or maximum skips NaN unless it propagates, and never skips an infinity") {
  CHECK(reduce_row(CUDNN_REDUCE_TENSOR_MIN, {1, NAN, -3, 0}) == std::pair(-3.0F, 2));
  const auto [value, index] = reduce_row(CUDNN_REDUCE_TENSOR_MIN, {1, NAN, -3, NAN}, CUDNN_PROPAGATE_NAN);
  CHECK((std::isnan(value) && index == 1));
  CHECK(reduce_row(CUDNN_REDUCE_TENSOR_MAX, {NAN, NAN}) == std::pair(-FLT_MAX, -1));
  CHECK(reduce_row(CUDNN_REDUCE_TENSOR_AMAX, {NAN, NAN}) == std::pair(0.0F, -1));
  CHECK(reduce_row(CUDNN_REDUCE_TENSOR_MAX, {-INFINITY, -INFINITY}) == std::pair(-INFINITY, 0));
  CHECK(reduce_row(CUDNN_REDUCE_TENSOR_MIN, {NAN, INFINITY}) == std::pair(INFINITY, 1));
}

TEST_CASE("Indices count within the reduced dimensions, which may be none") {
  ReduceCall outer(CUDNN_REDUCE_TENSOR_MAX, {0, 1, 9, 2, 3, 8, 4, 5}, {2, 2, 2}, {1, 2, 1});
  REQUIRE(outer.run(2, -1) == CUDNN_STATUS_SUCCESS);
  CHECK(outer.c == std::vector<float>{9, 11});
  CHECK(outer.indices == std::vector<std::int32_t>{3, 0});

  ReduceCall none(CUDNN_REDUCE_TENSOR_MAX, {1, -2}, {2, 1, 1}, {2, 1, 1});
  REQUIRE(none.run() == CUDNN_STATUS_SUCCESS);
  CHECK(none.c == none.a);
  CHECK(none.indices == std::vector<std::int32_t>{0, 0});
}

TEST_CASE("A reduction may write over terms that a later output needs") {
  ReduceCall call(CUDNN_REDUCE_TENSOR_ADD, {1, 2, 3, 4}, {2, 2, 1}, {2, 1, 1});
  call.c_data = call.a.data() + 2;
  REQUIRE(call.run() == CUDNN_STATUS_SUCCESS);
  CHECK(call.a == std::vector<float>{1, 2, 3, 7});
}

TEST_CASE("A reduction runs backwards along a negative stride") {
  ReduceCall call(CUDNN_REDUCE_TENSOR_MAX, {1, 5, 5, 2}, {1, 4, 1}, {1, 1, 1});
  const Tensor backwards(CUDNN_DATA_FLOAT, {1, 3, 1}, std::vector{3, -1, 1});
  REQUIRE(cudnnReduceTensor(call.handle, call.reduction, call.indices.data(), call.indices_bytes, nullptr, 0,
                            &kOne, backwards, &call.a[2], &kZero, call.c_desc,
                            call.c_data) == CUDNN_STATUS_SUCCESS);
  CHECK((call.c[0] == 5 && call.indices[0] == 0));
}

TEST_CASE("A reduction names what is wrong with its arguments, and writes nothing") {
  ReduceCall call(CUDNN_REDUCE_TENSOR_MAX, std::vector<float>(1 << 16), {2, 1 << 15, 1}, {2, 1, 1});
  std::string cause;
  cudnnStatus_t status = CUDNN_STATUS_BAD_PARAM;
  const auto set_c = [&](cudnnDataType_t type, std::array<int, 3> dims) {
    REQUIRE(cudnnSetTensorNdDescriptorEx(call.c_desc, CUDNN_TENSOR_NCHW, type, 3, dims.data()) ==
            CUDNN_STATUS_SUCCESS);
  };
  SECTION("a short workspace") {
    REQUIRE_FALSE(call.workspace.empty());
    call.workspace.pop_back();
    cause = "the workspace has";
  }
  SECTION("no indices") {
    call.indices = std::vector<std::int32_t>();
    cause = "indices is null";
  }
  SECTION("too few indices") {
    --call.indices_bytes;
    cause = "has 7 bytes, and needs 8";
  }
  SECTION("a dimension that is neither kept nor reduced") {
    set_c(CUDNN_DATA_FLOAT, {1, 2, 1});
    cause = "c is 1x2x1";
  }
  SECTION("a wider result") {
    set_c(CUDNN_DATA_DOUBLE, {1, 1, 1});
    cause = "cannot be reduced to";
  }
  SECTION("an integer result") {
    set_c(CUDNN_DATA_INT32, {1, 1, 1});
    status = CUDNN_STATUS_NOT_SUPPORTED;
    cause = "data type 4";
  }
  CHECK(call.run() == status);
  CHECK_THAT(last_error(), ContainsSubstring(cause));
  CHECK(call.c == std::vector<float>{7, 7});
}

TEST_CASE("The size of a reduction's indices never wraps") {
  const ReduceCall call(CUDNN_REDUCE_TENSOR_MAX, {1}, {1, 1, 1}, {1, 1, 1});
  const auto size_for = [&](int last, std::size_t& bytes) {
    const Tensor overlapping(CUDNN_DATA_FLOAT, {1 << 29, 1 << 30, last}, {1, 1, 1});
    return cudnnGetReductionIndicesSize(call.handle, call.reduction, overlapping, overlapping, &bytes);
  };
  std::size_t bytes = 0;
  CHECK(size_for(1, bytes) == CUDNN_STATUS_SUCCESS);
  CHECK(size_for(8, bytes) == CUDNN_STATUS_NOT_SUPPORTED);
  CHECK(bytes == std::size_t{1} << 61);
}

}  // namespace
}  // namespace dnnshim::test
