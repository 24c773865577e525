// A handle whose first forwarded call comes during a CUDA graph capture, which making its twin must not
// spoil.
#include <cudnn.h>

#include <cstdio>

#include "check.h"

int main() {
  constexpr int kCount = 4;
  float values[kCount] = {1, 2, 3, 4};
  const float two = 2;
  void* data = nullptr;
  cudaStream_t stream = nullptr;
  cudnnHandle_t handle = nullptr;
  cudnnTensorDescriptor_t tensor = nullptr;
  CHECK(cudaMalloc(&data, sizeof values));
  CHECK(cudaMemcpy(data, values, sizeof values, cudaMemcpyDefault));
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudnnCreate(&handle));
  CHECK(cudnnSetStream(handle, stream));
  CHECK(cudnnCreateTensorDescriptor(&tensor));
  CHECK(cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, kCount, 1, 1));

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(cudnnScaleTensor(handle, tensor, data, &two));
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&executable, graph));
  for (int launch = 0; launch < 3; ++launch) CHECK(cudaGraphLaunch(executable, stream));
  CHECK(cudaMemcpy(values, data, sizeof values, cudaMemcpyDefault));
  CHECK(cudnnDestroy(handle));
  for (int i = 0; i < kCount; ++i) CHECK(values[i] != 8.0F * (i + 1));
  std::puts("Three launches of the graph doubled the tensor three times");
}
