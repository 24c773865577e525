// The descriptors of pooling, local normalisation and the spatial transformer, on our library and on cuDNN.
#include <cudnn.h>

#include <array>
#include <bit>

#include "abi/same_transcript.h"

namespace dnnshim::test {
namespace {

#define DNNSHIM_CALL(function, ...) DNNSHIM_FIND(library, function)(__VA_ARGS__)

TEST_CASE("Pooling descriptors and output sizes agree with cuDNN") {
  require_same_transcript([](void* library, std::ostream& out) {
    cudnnPoolingDescriptor_t pooling = nullptr;
    cudnnTensorDescriptor_t x = nullptr;
    DNNSHIM_CALL(cudnnCreatePoolingDescriptor, &pooling);
    DNNSHIM_CALL(cudnnCreateTensorDescriptor, &x);
    // As ints, since some values are outside their enumerations.
    const auto set = std::bit_cast<int (*)(void*, int, int, int, const int*, const int*, const int*)>(
        DNNSHIM_FIND(library, cudnnSetPoolingNdDescriptor));
    unsigned state = 1;
    const auto draw = [&state](int lowest, int highest) {
      state = state * 1664525 + 1013904223;
      return lowest + static_cast<int>((state >> 16) % (highest - lowest + 1));
    };
    const auto drawn = [&](int lowest, int highest) {
      std::array<int, 8> values{};
      for (int& value : values) value = draw(lowest, highest);
      return values;
    };
    for (int i = 0; i < 400; ++i) {
      const int rank = i % 4 == 0 ? draw(0, 7) : draw(2, 3);
      const int mode = draw(0, 4);
      const int nan = i % 50 == 9 ? 2 : draw(0, 1);
      const auto window = drawn(i % 9 == 0 ? 0 : 1, 6), padding = drawn(-1, 3),
                 stride = drawn(i % 7 == 0 ? 0 : 1, 3);
      const int status = set(pooling, mode, nan, rank, window.data(), padding.data(), stride.data());
      out << '\n' << i << ": " << status;
      if (status != 0) continue;

      cudnnPoolingMode_t got_mode{};
      cudnnNanPropagation_t got_nan{};
      std::array<int, 25> got{};
      out << ' '
          << DNNSHIM_CALL(cudnnGetPoolingNdDescriptor, pooling, draw(-1, 7), &got_mode, &got_nan, &got[0],
                          &got[1], &got[7], &got[13]);
      if (rank > 1)
        DNNSHIM_CALL(cudnnGetPooling2dDescriptor, pooling, &got_mode, &got_nan, &got[19], &got[20], &got[21],
                     &got[22], &got[23], &got[24]);
      out << got_mode << got_nan;
      // Past the rank cuDNN has stale values, and we have 0.
      for (int a = rank; a < 6; ++a) got[1 + a] = got[7 + a] = got[13 + a] = 0;
      for (const int value : got) out << ' ' << value;

      const int x_rank = i % 5 == 0 ? 4 : rank + 2;
      DNNSHIM_CALL(cudnnSetTensorNdDescriptorEx, x, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, x_rank,
                   drawn(1, 12).data());
      for (const bool is_2d : {false, true}) {
        const int found =
            is_2d ? DNNSHIM_CALL(cudnnGetPooling2dForwardOutputDim, pooling, x, &got[0], &got[1], &got[2],
                                 &got[3])
                  : DNNSHIM_CALL(cudnnGetPoolingNdForwardOutputDim, pooling, x, x_rank, got.data());
        out << " / " << found;
        for (int d = 0; found == 0 && d < x_rank; ++d) out << ' ' << got[d];
      }
    }
    out << DNNSHIM_CALL(cudnnCreatePoolingDescriptor, nullptr)
        << DNNSHIM_CALL(cudnnDestroyPoolingDescriptor, nullptr)
        << DNNSHIM_CALL(cudnnSetPooling2dDescriptor, nullptr, CUDNN_POOLING_MAX, CUDNN_PROPAGATE_NAN, 1, 1, 0,
                        0, 1, 1)
        << DNNSHIM_CALL(cudnnDestroyPoolingDescriptor, pooling)
        << DNNSHIM_CALL(cudnnDestroyTensorDescriptor, x);
  });
}

TEST_CASE("LRN and spatial transformer descriptors agree with cuDNN") {
  require_same_transcript([](void* library, std::ostream& out) {
    cudnnLRNDescriptor_t norm = nullptr;
    DNNSHIM_CALL(cudnnCreateLRNDescriptor, &norm);
    for (unsigned i = 0; i < 72; ++i) {
      unsigned window = 0;
      std::array<double, 3> got{};
      out << DNNSHIM_CALL(cudnnGetLRNDescriptor, norm, &window, &got[0], i % 5 == 1 ? nullptr : &got[1],
                          &got[2])
          << ' ' << window << ' ' << got[0] << ' ' << got[1] << ' ' << got[2] << ' '
          << DNNSHIM_CALL(cudnnSetLRNDescriptor, norm, i % 18, i - 9.5, i % 7 * 0.005, i % 11 * 0.5e-5)
          << '\n';
    }
    DNNSHIM_CALL(cudnnDestroyLRNDescriptor, norm);

    cudnnSpatialTransformerDescriptor_t transformer = nullptr;
    DNNSHIM_CALL(cudnnCreateSpatialTransformerDescriptor, &transformer);
    const auto set = std::bit_cast<int (*)(void*, int, int, int, const int*)>(
        DNNSHIM_FIND(library, cudnnSetSpatialTransformerNdDescriptor));
    const std::array<int, 8> dims{2, 0, -1, 3};
    for (int type = -1; type < CUDNN_DATA_BFLOAT16; ++type)
      out << set(transformer, 0, type, (type + 3) % 8, dims.data()) << ' ';
    out << set(transformer, 1, 0, 4, dims.data()) << set(transformer, 0, 0, 4, nullptr)
        << set(nullptr, 0, 0, 4, dims.data())
        << DNNSHIM_CALL(cudnnDestroySpatialTransformerDescriptor, transformer);
  });
}

}  // namespace
}  // namespace dnnshim::test
