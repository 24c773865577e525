// convolution_bias_activation type=f32 dims=1x2x5 layout=nchw filters=1 window=3 beta=1
//
// Written by `dnnshim repro`. It needs only CUDA and cuDNN:  nvcc repro.cu -lcudnn -o repro && ./repro
// Exit status: 0 if the result is right, 1 if it is wrong, 2 if a call fails.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <cudnn.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define CHECK(call)                                                       \
  if (const int status = static_cast<int>(call)) {                        \
    std::printf("line %d: status %d from %s\n", __LINE__, status, #call); \
    std::exit(2);                                                         \
  }

// A tensor on the GPU. Every byte around and between its elements is 0xff, and must stay so.
template <class T>
struct Tensor {
  Tensor(cudnnDataType_t type, std::vector<int> sizes, std::vector<int> strides, int misalignment,
         const double* values)
      : dims(sizes), offsets(1, kGuard + misalignment) {
    for (size_t d = 0; d < dims.size(); ++d) {
      std::vector<size_t> outer;
      outer.swap(offsets);
      for (size_t start : outer) {
        for (size_t i = 0; i < size_t(dims[d]); ++i) offsets.push_back(start + i * strides[d]);
      }
    }
    host.resize(offsets.back() + 1 + kGuard);
    std::memset(static_cast<void*>(host.data()), 0xff, bytes());
    for (size_t i = 0; values && i < offsets.size(); ++i) host[offsets[i]] = T(values[i]);
    CHECK(cudaMalloc(&device, bytes()));
    CHECK(cudaMemcpy(device, host.data(), bytes(), cudaMemcpyHostToDevice));
    CHECK(cudnnCreateTensorDescriptor(&descriptor));
    CHECK(cudnnSetTensorNdDescriptor(descriptor, type, int(dims.size()), dims.data(), strides.data()));
  }

  bool check(const char* name, const double* expected, const double* tolerance, bool may_be_zero = false) {
    CHECK(cudaMemcpy(host.data(), device, bytes(), cudaMemcpyDeviceToHost));
    size_t wrong = 0, unwritten = 0, outside = 0;
    for (size_t i = 0; i < offsets.size(); ++i) {
      const double got = widen(host[offsets[i]]);
      const bool same =
          got == expected[i] || (may_be_zero && got == 0) || (std::isnan(got) && std::isnan(expected[i]));
      if (!same && !std::isinf(tolerance[i]) && !(std::fabs(got - expected[i]) <= tolerance[i])) {
        unwritten += is_untouched(offsets[i]);
        if (++wrong <= 10) print_element(name, i, got, expected[i]);
      }
      std::memset(static_cast<void*>(&host[offsets[i]]), 0xff, sizeof(T));
    }
    for (size_t offset = 0; offset < host.size(); ++offset) outside += !is_untouched(offset);
    std::printf("%s: %zu of %zu elements wrong, %zu of them never written; %zu written outside the tensor\n",
                name, wrong, offsets.size(), unwritten, outside);
    return wrong == 0 && outside == 0;
  }

  void print_element(const char* name, size_t i, double got, double expected) const {
    std::printf("%s", name);
    size_t inner = offsets.size();
    for (int size : dims) std::printf("[%zu]", i / (inner /= size) % size);
    std::printf(" is %.9g, and should be %.9g\n", got, expected);
  }

  bool is_untouched(size_t offset) const { return std::memcmp(&host[offset], &host_poison, sizeof(T)) == 0; }
  static double widen(T value) { return sizeof(T) == sizeof(double) ? double(value) : double(float(value)); }
  size_t bytes() const { return host.size() * sizeof(T); }
  void* data() const { return device + offsets.front(); }

  static constexpr size_t kGuard = 1024;
  const unsigned long long host_poison = ~0ULL;
  std::vector<int> dims;
  std::vector<size_t> offsets;  // of each element, the last dimension fastest
  std::vector<T> host;
  T* device = nullptr;
  cudnnTensorDescriptor_t descriptor = nullptr;
};

// The last dimension runs fastest. Expected values were computed in double precision.
static const double y_expected[] = {
    0.0,
    3.774496275103628,
    0.0,
};
static const double y_tolerance[] = {
    0.004617467561760971,
    0.00991496419614388,
    0.009252423133634778,
};
static const double x_values[] = {
    -0.09501224756240845, -1.0504733324050903, 2.266313076019287,  -1.7705843448638916, 0.795433521270752,
    0.44820937514305115,  -1.585237741470337,  0.2706857919692993, 0.4591509699821472,  -0.7787304520606995,
};
static const double w_values[] = {
    -0.7158294320106506, 0.9998354315757751,   -0.019795319065451622,
    -0.8681397438049316, -0.30187201499938965, -1.2210197448730469,
};
static const double bias_values[] = {
    -1.357604742050171,
};
static const double z_values[] = {
    -0.6825553178787231,
    1.345288872718811,
    0.9084967970848083,
};

int main() {
  std::printf("cuDNN %zu\n", cudnnGetVersion());
  cudnnHandle_t handle;
  CHECK(cudnnCreate(&handle));

  Tensor<float> y_tensor(CUDNN_DATA_FLOAT, {1, 1, 3}, {3, 3, 1}, 0, nullptr);
  [[maybe_unused]] cudnnTensorDescriptor_t y_desc = y_tensor.descriptor;
  void* y = y_tensor.data();
  Tensor<float> x_tensor(CUDNN_DATA_FLOAT, {1, 2, 5}, {10, 5, 1}, 0, x_values);
  [[maybe_unused]] cudnnTensorDescriptor_t x_desc = x_tensor.descriptor;
  void* x = x_tensor.data();
  Tensor<float> w_tensor(CUDNN_DATA_FLOAT, {1, 2, 3}, {6, 3, 1}, 0, w_values);
  [[maybe_unused]] cudnnTensorDescriptor_t w_desc = w_tensor.descriptor;
  void* w = w_tensor.data();
  Tensor<float> bias_tensor(CUDNN_DATA_FLOAT, {1, 1, 1}, {1, 1, 1}, 0, bias_values);
  [[maybe_unused]] cudnnTensorDescriptor_t bias_desc = bias_tensor.descriptor;
  void* bias = bias_tensor.data();
  Tensor<float> z_tensor(CUDNN_DATA_FLOAT, {1, 1, 3}, {3, 3, 1}, 0, z_values);
  [[maybe_unused]] cudnnTensorDescriptor_t z_desc = z_tensor.descriptor;
  void* z = z_tensor.data();

  cudnnFilterDescriptor_t filter;
  cudnnConvolutionDescriptor_t geometry;
  CHECK(cudnnCreateFilterDescriptor(&filter));
  CHECK(cudnnCreateConvolutionDescriptor(&geometry));
  CHECK(cudnnSetTensorNdDescriptor(y_desc, cudnnDataType_t(0), 4, std::vector<int>{1, 1, 1, 3}.data(),
                                   std::vector<int>{3, 3, 3, 1}.data()));
  CHECK(cudnnSetTensorNdDescriptor(x_desc, cudnnDataType_t(0), 4, std::vector<int>{1, 2, 1, 5}.data(),
                                   std::vector<int>{10, 5, 5, 1}.data()));
  CHECK(cudnnSetTensorNdDescriptor(bias_desc, cudnnDataType_t(0), 4, std::vector<int>{1, 1, 1, 1}.data(),
                                   std::vector<int>{1, 1, 1, 1}.data()));
  CHECK(cudnnSetTensorNdDescriptor(z_desc, cudnnDataType_t(0), 4, std::vector<int>{1, 1, 1, 3}.data(),
                                   std::vector<int>{3, 3, 3, 1}.data()));
  cudnnActivationDescriptor_t activation;
  CHECK(cudnnCreateActivationDescriptor(&activation));
  CHECK(cudnnSetActivationDescriptor(activation, cudnnActivationMode_t(1), CUDNN_PROPAGATE_NAN, 0));
  CHECK(cudnnSetFilterNdDescriptor(filter, cudnnDataType_t(0), cudnnTensorFormat_t(0), 4,
                                   std::vector<int>{1, 2, 1, 3}.data()));
  CHECK(cudnnSetConvolutionNdDescriptor(geometry, 2, std::vector<int>{0, 0}.data(),
                                        std::vector<int>{1, 1}.data(), std::vector<int>{1, 1}.data(),
                                        CUDNN_CROSS_CORRELATION, cudnnDataType_t(0)));
  CHECK(cudnnSetConvolutionGroupCount(geometry, 1));
  CHECK(cudnnSetConvolutionMathType(geometry, cudnnMathType_t(0)));

  // The algorithm that the problem names, or else the heuristic's first.
  const int wanted = 1;
  cudnnConvolutionFwdAlgoPerf_t best;
  int count = 0;
  CHECK(cudnnGetConvolutionForwardAlgorithm_v7(handle, x_desc, filter, geometry, y_desc, 1, &count, &best));
  const auto algorithm = wanted < 0 ? best.algo : cudnnConvolutionFwdAlgo_t(wanted);
  std::printf("algorithm %d\n", int(algorithm));

  size_t workspace_bytes = 0;
  CHECK(cudnnGetConvolutionForwardWorkspaceSize(handle, x_desc, filter, geometry, y_desc, algorithm,
                                                &workspace_bytes));
  void* workspace = nullptr;
  CHECK(cudaMalloc(&workspace, workspace_bytes + 1));
  const float alpha = 1, beta = 1;
  CHECK(cudnnConvolutionBiasActivationForward(handle, &alpha, x_desc, x, filter, w, geometry, algorithm,
                                              workspace, workspace_bytes, &beta, z_desc, z, bias_desc, bias,
                                              activation, y_desc, y));
  CHECK(cudaDeviceSynchronize());

  bool right = true;
  right &= y_tensor.check("y", y_expected, y_tolerance);
  std::puts(right ? "right" : "WRONG");
  return right ? 0 : 1;
}
