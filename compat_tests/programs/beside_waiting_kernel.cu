// A large batch norm beside a kernel that holds a multiprocessor until the batch norm has ended, as NCCL's
// receive may. With "nhwc" it only makes the call, channels last. Exits with 3 if the wait timed out.
#include <cudnn.h>

#include <string_view>

#include "check.h"

namespace {

constexpr int kChannels = 16;
constexpr int kSharedBytes = 48 * 1024;

__global__ void wait_for_signal(volatile int* signal) {
  const long long give_up = clock64() + 4'000'000'000;
  while (*signal == 0 && clock64() < give_up) {
  }
  if (*signal == 0) signal[1] = 1;
}

void* zeros(std::size_t bytes) {
  void* address = nullptr;
  CHECK(cudaMalloc(&address, bytes));
  CHECK(cudaMemset(address, 0, bytes));
  return address;
}

}  // namespace

int main(int argc, char** argv) {
  const bool channels_last = argc > 1 && std::string_view(argv[1]) == "nhwc";
  cudnnHandle_t handle = nullptr;
  cudnnTensorDescriptor_t tensor = nullptr;
  cudnnTensorDescriptor_t per_channel = nullptr;
  cudaStream_t working = nullptr;
  cudaStream_t waiting = nullptr;
  std::size_t bytes = 0;
  CHECK(cudaStreamCreateWithFlags(&working, cudaStreamNonBlocking));
  CHECK(cudaStreamCreateWithFlags(&waiting, cudaStreamNonBlocking));
  CHECK(cudnnCreate(&handle));
  CHECK(cudnnSetStream(handle, working));
  CHECK(cudnnCreateTensorDescriptor(&tensor));
  CHECK(cudnnCreateTensorDescriptor(&per_channel));
  CHECK(cudnnSetTensor4dDescriptor(tensor, channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW,
                                   CUDNN_DATA_FLOAT, 128, kChannels, 112, 112));
  CHECK(cudnnDeriveBNTensorDescriptor(per_channel, tensor, CUDNN_BATCHNORM_SPATIAL_PERSISTENT));
  CHECK(cudnnGetTensorSizeInBytes(tensor, &bytes));
  void* x = zeros(bytes);
  void* y = zeros(bytes);
  void* scale = zeros(kChannels * sizeof(float));
  auto* signal = static_cast<int*>(zeros(2 * sizeof(int)));
  const auto normalise = [&] {
    const float one = 1;
    const float zero = 0;
    CHECK(cudnnBatchNormalizationForwardTraining(handle, CUDNN_BATCHNORM_SPATIAL_PERSISTENT, &one, &zero,
                                                 tensor, x, tensor, y, per_channel, scale, scale, 1, nullptr,
                                                 nullptr, 1e-5, nullptr, nullptr));
  };

  // Loading a kernel may wait for all others, so each is run once first.
  CHECK(cudaDeviceSynchronize());
  normalise();
  CHECK(cudaMemsetAsync(signal, 0, sizeof(int), working));
  CHECK(cudaDeviceSynchronize());
  if (channels_last) return 0;

  wait_for_signal<<<1, 1024, kSharedBytes, waiting>>>(signal);
  normalise();
  CHECK(cudaMemsetAsync(signal, 1, sizeof(int), working));
  CHECK(cudaDeviceSynchronize());
  int timed_out = 0;
  CHECK(cudaMemcpy(&timed_out, signal + 1, sizeof timed_out, cudaMemcpyDefault));
  return timed_out != 0 ? 3 : 0;
}
