/* An ordinary cuDNN client: softmax of ten logits, the first of which overflows FAST's exp.
 * Define WITH_CUDA to compute in device memory; without it, run with DNNSHIM_BACKEND=cpu. */
#define _GNU_SOURCE
#include <cudnn.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kCount = 10 };

static const float kLogits[kCount] = {95.094505f, -600.288879f, 85.621284f, 72.220154f, 70.099487f,
                                      43.734470f, 69.538422f,   69.705490f, 20.752966f, 81.020088f};

static void check(cudnnStatus_t status) {
  char cause[512];
  if (status == CUDNN_STATUS_SUCCESS) return;
  cudnnGetLastErrorString(cause, sizeof cause);
  fprintf(stderr, "%s: %s\n", cudnnGetErrorString(status), cause);
  exit(1);
}

#ifdef WITH_CUDA
static void check_cuda(cudaError_t error) {
  if (error == cudaSuccess) return;
  fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
  exit(1);
}

static void* allocate(void) {
  void* data = NULL;
  check_cuda(cudaMalloc(&data, sizeof kLogits));
  return data;
}

static void copy(void* to, const void* from) {
  check_cuda(cudaMemcpy(to, from, sizeof kLogits, cudaMemcpyDefault));
}
static void release(void* data) { check_cuda(cudaFree(data)); }
#else
static void* allocate(void) { return malloc(sizeof kLogits); }
static void copy(void* to, const void* from) { memcpy(to, from, sizeof kLogits); }
static void release(void* data) { free(data); }
#endif

static void print_library(void) {
  Dl_info library;
  if (dladdr(dlsym(RTLD_DEFAULT, "cudnnSoftmaxForward"), &library) != 0) {
    fprintf(stderr, "served by %s (version %zu)\n", library.dli_fname, cudnnGetVersion());
  }
}

static void print_softmax(cudnnHandle_t handle, cudnnTensorDescriptor_t tensor, const char* name,
                          cudnnSoftmaxAlgorithm_t algorithm) {
  const float one = 1;
  const float zero = 0;
  float result[kCount];
  void* data = allocate();
  copy(data, kLogits);
  check(cudnnSoftmaxForward(handle, algorithm, CUDNN_SOFTMAX_MODE_INSTANCE, &one, tensor, data, &zero, tensor,
                            data));
  copy(result, data);
  release(data);

  printf("%s", name);
  for (int i = 0; i < kCount; ++i) printf(" %g", result[i]);
  printf("\n");
}

int main(void) {
  cudnnHandle_t handle;
  cudnnTensorDescriptor_t tensor;
  print_library();
  check(cudnnCreate(&handle));
  check(cudnnCreateTensorDescriptor(&tensor));
  check(cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, kCount, 1, 1));

  print_softmax(handle, tensor, "FAST", CUDNN_SOFTMAX_FAST);
  print_softmax(handle, tensor, "ACCURATE", CUDNN_SOFTMAX_ACCURATE);
  print_softmax(handle, tensor, "LOG", CUDNN_SOFTMAX_LOG);

  check(cudnnDestroyTensorDescriptor(tensor));
  check(cudnnDestroy(handle));
  return 0;
}
