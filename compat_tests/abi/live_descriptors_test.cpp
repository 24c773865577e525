// The setters and getters of the operations' descriptors, on our library and on real cuDNN.
#include <cudnn.h>

#include <array>
#include <random>

#include "abi/same_transcript.h"
#include "core/data_type.h"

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
    for (const auto type : {CUDNN_DATA_HALF, CUDNN_DATA_BFLOAT16, CUDNN_DATA_DOUBLE, CUDNN_DATA_INT8,
                            CUDNN_DATA_INT32, CUDNN_DATA_INT8x4}) {
      for (int i = 0; i < 32; ++i) {
        DNNSHIM_CALL(cudnnSetTensorNdDescriptorEx, x, i < 16 ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW_VECT_C,
                     type, 3 + i % 16 / 4, dims);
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

// Room for one more than the highest rank.
template <class Number>
struct List : std::array<Number, CUDNN_DIM_MAX + 1> {
  friend std::ostream& operator<<(std::ostream& out, const List& list) {
    for (const Number number : list) out << number << ',';
    return out << ' ';
  }
};

class Dice {
 public:
  int between(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }

  // Mostly within the bounds, and now and then just outside.
  template <class Value = int>
  Value about(int low, int high) {
    return static_cast<Value>(between(0, 15) == 0 ? between(low - 1, high + 1) : between(low, high));
  }

  template <class Number = int>
  List<Number> list(int low, int high) {
    List<Number> numbers{};
    for (Number& number : numbers) number = static_cast<Number>(between(low, high));
    return numbers;
  }

 private:
  std::mt19937 random_{1};
};

TEST_CASE("OpTensor and filter descriptors agree with cuDNN") {
  require_same_transcript([](void* library, std::ostream& out) {
    Dice dice;
    cudnnOpTensorDescriptor_t op_tensor = nullptr;
    DNNSHIM_CALL(cudnnCreateOpTensorDescriptor, &op_tensor);
    DNNSHIM_CALL(cudnnSetOpTensorDescriptor, op_tensor, CUDNN_OP_TENSOR_ADD, CUDNN_DATA_FLOAT,
                 CUDNN_PROPAGATE_NAN);
    for (int i = 0; i < 5000; ++i) {
      auto op = dice.about<cudnnOpTensorOp_t>(0, 5);
      auto type = dice.about<cudnnDataType_t>(0, 9);
      auto nan = dice.about<cudnnNanPropagation_t>(0, 1);
      auto format = dice.about<cudnnTensorFormat_t>(0, 2);
      int rank = dice.about(3, 8);
      List<int> dims = dice.list(i % 20 == 0 ? 0 : 1, 70);
      cudnnFilterDescriptor_t filter = nullptr;
      std::size_t bytes = 0;
      DNNSHIM_CALL(cudnnCreateFilterDescriptor, &filter);
      out << type << ' ' << format << ' ' << rank << ' ' << dims
          << DNNSHIM_CALL(cudnnSetOpTensorDescriptor, op_tensor, op, type, nan) << ' ';
      // Where two arguments are wrong, either may be named.
      if (rank > CUDNN_DIM_MAX) type = CUDNN_DATA_FLOAT, format = CUDNN_TENSOR_NCHW;
      const cudnnStatus_t status =
          rank == 4 ? DNNSHIM_CALL(cudnnSetFilter4dDescriptor, filter, type, format, dims[0], dims[1],
                                   dims[2], dims[3])
                    : DNNSHIM_CALL(cudnnSetFilterNdDescriptor, filter, type, format, rank, dims.data());
      out << status << ' ' << DNNSHIM_CALL(cudnnGetOpTensorDescriptor, op_tensor, &op, &type, &nan) << op
          << type << nan;
      if (status == CUDNN_STATUS_SUCCESS) {
        out << DNNSHIM_CALL(cudnnGetFilterNdDescriptor, filter, i % 9 == 0 ? 0 : dice.between(2, 8), &type,
                            &format, &rank, dims.data())
            << type << format << rank << dims;
        out << DNNSHIM_CALL(cudnnGetFilterSizeInBytes, filter, &bytes) << ' ' << bytes << ' ';
        out << DNNSHIM_CALL(cudnnGetFilter4dDescriptor, filter, &type, &format, &dims[0], &dims[1], &dims[2],
                            &dims[3]);
        // cuDNN's 4D getter counts INT8x32 vectors as four channels.
        if (type != CUDNN_DATA_INT8x32) out << dims;
      }
      out << DNNSHIM_CALL(cudnnDestroyFilterDescriptor, filter) << '\n';
    }
  });
}

TEST_CASE("Transform descriptors, their destinations and dropout's reserve sizes agree with cuDNN") {
  require_same_transcript([](void* library, std::ostream& out) {
    Dice dice;
    cudnnTensorTransformDescriptor_t transform = nullptr;
    std::array<cudnnTensorDescriptor_t, 2> tensors{};
    DNNSHIM_CALL(cudnnCreateTensorTransformDescriptor, &transform);
    for (cudnnTensorDescriptor_t& tensor : tensors) DNNSHIM_CALL(cudnnCreateTensorDescriptor, &tensor);
    for (int i = 0; i < 5000; ++i) {
      int rank = dice.about(2, 8);
      auto format = static_cast<cudnnTensorFormat_t>(dice.between(0, i % 4 == 0 ? 3 : 1));
      auto direction = dice.about<cudnnFoldingDirection_t>(0, 1);
      List<int> before = dice.list(-1, 1);
      List<int> after = dice.list(0, 2);
      List<unsigned> folds = dice.list<unsigned>(0, 2);
      out << DNNSHIM_CALL(cudnnSetTensorTransformDescriptor, transform, rank,
                          rank < 2 ? CUDNN_TENSOR_NCHW : format, i % 3 == 0 ? nullptr : before.data(),
                          i % 5 == 0 ? nullptr : after.data(), i % 7 == 0 ? nullptr : folds.data(),
                          direction);
      out << ' '
          << DNNSHIM_CALL(cudnnGetTensorTransformDescriptor, transform, dice.about(3, 8), &format,
                          before.data(), after.data(), folds.data(), &direction);
      out << ' ' << format << ' ' << direction << ' ' << before << after << folds;

      auto type = static_cast<cudnnDataType_t>(dice.between(0, 9));
      List<int> dims = dice.list(1, 4);
      List<int> strides{};
      std::size_t bytes = 0;
      rank = dice.between(2, 5);  // cuDNN derives no destination above that
      const bool has_vectors = format == CUDNN_TENSOR_NCHW && dice.between(0, 2) == 0;
      if (has_vectors) dims[1] *= 32;
      DNNSHIM_CALL(cudnnSetTensorNdDescriptorEx, tensors[0],
                   has_vectors ? CUDNN_TENSOR_NCHW_VECT_C : CUDNN_TENSOR_NCHW, type, rank, dims.data());
      out << "type " << type << " rank " << rank << ' ' << dims
          << DNNSHIM_CALL(cudnnDropoutGetReserveSpaceSize, tensors[0], &bytes) << ' ' << bytes;
      const cudnnStatus_t status =
          DNNSHIM_CALL(cudnnInitTransformDest, transform, tensors[0], tensors[1], &bytes);
      out << " destination " << status << ' ';
      if (status == CUDNN_STATUS_SUCCESS) {
        DNNSHIM_CALL(cudnnGetTensorNdDescriptor, tensors[1], CUDNN_DIM_MAX, &type, &rank, dims.data(),
                     strides.data());
        out << type << ' ' << rank << ' ' << dims << strides << bytes;
      }
      out << '\n';
    }
  });
}

}  // namespace
}  // namespace dnnshim::test
