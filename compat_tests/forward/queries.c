/* Calls of real cuDNN that need no GPU, and that read or write tensor descriptors. */
#include <cudnn.h>
#include <stdio.h>

static void print_tensor(const char* name, cudnnStatus_t status, cudnnTensorDescriptor_t tensor) {
  cudnnDataType_t type;
  int rank = 0, dims[CUDNN_DIM_MAX], strides[CUDNN_DIM_MAX];
  size_t bytes = 0;
  char cause[200];
  cudnnGetLastErrorString(cause, sizeof cause);
  cudnnGetTensorNdDescriptor(tensor, CUDNN_DIM_MAX, &type, &rank, dims, strides);
  cudnnGetTensorSizeInBytes(tensor, &bytes);
  printf("%s %d:", name, status);
  for (int d = 0; d < rank; ++d) printf(" %d/%d", dims[d], strides[d]);
  printf(", type %d, %zu bytes, '%s'\n", type, bytes, cause);
}

static void derive_from(cudnnTensorDescriptor_t x) {
  cudnnTensorDescriptor_t first, second;
  cudnnTensorTransformDescriptor_t transform;
  size_t bytes = 0;
  cudnnCreateTensorDescriptor(&first);
  cudnnCreateTensorDescriptor(&second);
  print_tensor("derived", cudnnDeriveBNTensorDescriptor(first, x, CUDNN_BATCHNORM_SPATIAL), first);
  print_tensor("norm", cudnnDeriveNormTensorDescriptor(first, second, x, CUDNN_NORM_PER_ACTIVATION, 1),
               second);

  cudnnCreateTensorTransformDescriptor(&transform);
  cudnnSetTensorTransformDescriptor(transform, 4, CUDNN_TENSOR_NHWC, (int32_t[]){0, 0, 1, 2}, NULL, NULL,
                                    CUDNN_TRANSFORM_FOLD);
  print_tensor("padded", cudnnInitTransformDest(transform, x, first, &bytes), first);
  cudnnDestroyTensorTransformDescriptor(transform);
  cudnnDestroyTensorDescriptor(first);
  cudnnDestroyTensorDescriptor(second);
}

static void convolve(cudnnTensorDescriptor_t x) {
  cudnnConvolutionDescriptor_t convolution;
  cudnnFilterDescriptor_t filter;
  int n = 0, c = 0, h = 0, w = 0;
  cudnnCreateConvolutionDescriptor(&convolution);
  cudnnCreateFilterDescriptor(&filter);
  cudnnSetConvolution2dDescriptor(convolution, 1, 0, 2, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);
  cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 5, 6, 3, 3);
  char cause[200];
  const cudnnStatus_t status = cudnnGetConvolution2dForwardOutputDim(convolution, x, filter, &n, &c, &h, &w);
  cudnnGetLastErrorString(cause, sizeof cause); /* in our words, where the query fails */
  print_tensor("convolved", status, x);
  printf("to %dx%dx%dx%d\n", n, c, h, w);
  /* A forwarded call fails in cuDNN's words. */
  print_tensor("refused",
               cudnnGetFoldedConvBackwardDataDescriptors(NULL, filter, x, convolution, x, CUDNN_TENSOR_NCHW,
                                                         NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
               x);
  cudnnDestroyFilterDescriptor(filter);
  cudnnDestroyConvolutionDescriptor(convolution);
}

static void print_convolution(const char* title, cudnnConvolutionDescriptor_t convolution) {
  int v[7];
  cudnnConvolutionMode_t mode;
  cudnnDataType_t type;
  cudnnMathType_t math;
  cudnnReorderType_t reorder;
  cudnnGetConvolution2dDescriptor(convolution, &v[0], &v[1], &v[2], &v[3], &v[4], &v[5], &mode, &type);
  cudnnGetConvolutionGroupCount(convolution, &v[6]);
  cudnnGetConvolutionMathType(convolution, &math);
  cudnnGetConvolutionReorderType(convolution, &reorder);
  printf("%s convolution:", title);
  for (int i = 0; i < 7; ++i) printf(" %d", v[i]);
  printf(", %d %d %d %d\n", mode, type, math, reorder);
}

/* Descriptors that go into a pack of fused operations and come out again. */
static void carry(void) {
  cudnnFusedOpsConstParamPack_t pack;
  cudnnActivationDescriptor_t given, taken;
  cudnnActivationMode_t mode;
  cudnnNanPropagation_t nan;
  double ceiling;
  int is_null = -1;
  cudnnCreateFusedOpsConstParamPack(&pack, CUDNN_FUSED_SCALE_BIAS_ACTIVATION_CONV_BNSTATS);
  cudnnCreateActivationDescriptor(&given);
  cudnnCreateActivationDescriptor(&taken);
  for (int i = 1; i <= 2; ++i) {
    cudnnSetActivationDescriptor(given, CUDNN_ACTIVATION_CLIPPED_RELU, CUDNN_PROPAGATE_NAN, 3 * i);
    printf("carried %d", cudnnSetFusedOpsConstParamPackAttribute(pack, CUDNN_PARAM_ACTIVATION_DESC, given));
    printf(" %d",
           cudnnGetFusedOpsConstParamPackAttribute(pack, CUDNN_PARAM_ACTIVATION_DESC, taken, &is_null));
    cudnnGetActivationDescriptor(taken, &mode, &nan, &ceiling);
    printf(": %d %d %d %g\n", is_null, mode, nan, ceiling);
  }
  cudnnDestroyActivationDescriptor(given);
  cudnnDestroyActivationDescriptor(taken);

  cudnnFilterDescriptor_t filters[2];
  size_t bytes = 0;
  for (int i = 0; i < 2; ++i) cudnnCreateFilterDescriptor(&filters[i]);
  cudnnSetFilter4dDescriptor(filters[0], CUDNN_DATA_HALF, CUDNN_TENSOR_NHWC, 2, 3, 5, 7);
  cudnnSetFusedOpsConstParamPackAttribute(pack, CUDNN_PARAM_WDESC, filters[0]);
  cudnnGetFusedOpsConstParamPackAttribute(pack, CUDNN_PARAM_WDESC, filters[1], &is_null);
  cudnnGetFilterSizeInBytes(filters[1], &bytes);
  printf("a filter of %zu bytes\n", bytes);
  for (int i = 0; i < 2; ++i) cudnnDestroyFilterDescriptor(filters[i]);

  cudnnConvolutionDescriptor_t convolutions[2];
  for (int i = 0; i < 2; ++i) cudnnCreateConvolutionDescriptor(&convolutions[i]);
  cudnnSetConvolution2dDescriptor(convolutions[0], 1, 2, 3, 4, 5, 6, CUDNN_CROSS_CORRELATION,
                                  CUDNN_DATA_HALF);
  cudnnSetConvolutionGroupCount(convolutions[0], 7);
  cudnnSetConvolutionMathType(convolutions[0], CUDNN_FMA_MATH);
  cudnnSetConvolutionReorderType(convolutions[0], CUDNN_NO_REORDER);
  cudnnSetFusedOpsConstParamPackAttribute(pack, CUDNN_PARAM_CONV_DESC, convolutions[0]);
  cudnnGetFusedOpsConstParamPackAttribute(pack, CUDNN_PARAM_CONV_DESC, convolutions[1], &is_null);
  print_convolution("a carried", convolutions[1]);
  for (int i = 0; i < 2; ++i) cudnnDestroyConvolutionDescriptor(convolutions[i]);
  cudnnDestroyFusedOpsConstParamPack(pack);
}

/* This sets a filter, a convolution, two tensors and four transforms. Without a GPU the handle stays null. */
static void fold(void) {
  cudnnHandle_t handle = NULL;
  cudnnFilterDescriptor_t filters[2];
  cudnnTensorDescriptor_t tensors[4];
  cudnnConvolutionDescriptor_t convolutions[2];
  cudnnTensorTransformDescriptor_t transforms[4];
  size_t bytes = 0;
  char cause[200];
  if (cudnnCreate(&handle) != CUDNN_STATUS_SUCCESS) handle = NULL;
  cudnnGetLastErrorString(cause, sizeof cause);
  for (int i = 0; i < 4; ++i) {
    if (i < 2) cudnnCreateFilterDescriptor(&filters[i]);
    if (i < 2) cudnnCreateConvolutionDescriptor(&convolutions[i]);
    cudnnCreateTensorDescriptor(&tensors[i]);
    cudnnCreateTensorTransformDescriptor(&transforms[i]);
  }
  cudnnSetFilter4dDescriptor(filters[0], CUDNN_DATA_HALF, CUDNN_TENSOR_NCHW, 8, 3, 3, 3);
  cudnnSetTensor4dDescriptor(tensors[0], CUDNN_TENSOR_NCHW, CUDNN_DATA_HALF, 2, 8, 8, 8);
  cudnnSetTensor4dDescriptor(tensors[1], CUDNN_TENSOR_NCHW, CUDNN_DATA_HALF, 2, 3, 16, 16);
  cudnnSetConvolution2dDescriptor(convolutions[0], 1, 1, 2, 2, 1, 1, CUDNN_CROSS_CORRELATION,
                                  CUDNN_DATA_FLOAT);
  print_tensor("folded",
               cudnnGetFoldedConvBackwardDataDescriptors(
                   handle, filters[0], tensors[0], convolutions[0], tensors[1], CUDNN_TENSOR_NCHW, filters[1],
                   tensors[2], convolutions[1], tensors[3], transforms[0], transforms[1], transforms[2],
                   transforms[3]),
               tensors[3]);
  cudnnGetFilterSizeInBytes(filters[1], &bytes);
  printf("a folded filter of %zu bytes\n", bytes);
  print_convolution("a folded", convolutions[1]);
  for (int i = 0; i < 4; ++i) {
    cudnnTensorFormat_t format;
    cudnnFoldingDirection_t direction;
    int32_t before[4], after[4];
    uint32_t folds[2];
    cudnnGetTensorTransformDescriptor(transforms[i], 4, &format, before, after, folds, &direction);
    printf("transform %d %d %ux%u", format, direction, folds[0], folds[1]);
    for (int d = 0; d < 4; ++d) printf(" %d+%d", before[d], after[d]);
    printf("\n");
  }
}

static void hand_back_dropouts(void) {
  cudnnDropoutDescriptor_t given[2], taken[3] = {0};
  cudnnRNNDescriptor_t rnn;
  cudnnAttnDescriptor_t attention;
  for (int i = 0; i < 2; ++i) cudnnCreateDropoutDescriptor(&given[i]);
  cudnnCreateRNNDescriptor(&rnn);
  cudnnCreateAttnDescriptor(&attention);
  cudnnSetRNNDescriptor_v8(rnn, CUDNN_RNN_ALGO_STANDARD, CUDNN_LSTM, CUDNN_RNN_NO_BIAS, CUDNN_UNIDIRECTIONAL,
                           CUDNN_LINEAR_INPUT, CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, CUDNN_DEFAULT_MATH, 4, 4,
                           4, 2, given[0], 0);
  cudnnGetRNNDescriptor_v8(rnn, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
                           &taken[0], NULL);
  cudnnSetAttnDescriptor(attention, 0, 1, 1, CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, CUDNN_DEFAULT_MATH, given[0],
                         given[1], 4, 4, 4, 0, 0, 0, 0, 2, 2, 1, 1);
  cudnnGetAttnDescriptor(attention, NULL, NULL, NULL, NULL, NULL, NULL, &taken[1], &taken[2], NULL, NULL,
                         NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
  printf("handed back %d %d %d\n", taken[0] == given[0], taken[1] == given[0], taken[2] == given[1]);
  cudnnDestroyAttnDescriptor(attention);
  cudnnDestroyRNNDescriptor(rnn);
  for (int i = 0; i < 2; ++i) cudnnDestroyDropoutDescriptor(given[i]);
}

int main(void) {
  cudnnTensorDescriptor_t x;
  printf("%zu %zu %d %d\n", cudnnGetVersion(), cudnnGetCudartVersion(), cudnnCnnVersionCheck(),
         cudnnAdvVersionCheck());
  cudnnCreateTensorDescriptor(&x);
  for (int setter = 0; setter < 5; ++setter) {
    const int dims[] = {2, 6, 7, 9, 3};
    if (setter == 0) cudnnSetTensor4dDescriptor(x, CUDNN_TENSOR_NCHW, CUDNN_DATA_HALF, 2, 6, 8, 8);
    if (setter == 1) cudnnSetTensor4dDescriptorEx(x, CUDNN_DATA_DOUBLE, 2, 6, 4, 5, 200, 30, 6, 1);
    if (setter == 2) cudnnSetTensorNdDescriptorEx(x, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, 5, dims);
    if (setter == 3) cudnnSetTensorNdDescriptor(x, CUDNN_DATA_FLOAT, 4, dims, (int[]){378, 1, 54, 6});
    if (setter == 4) cudnnSetTensor4dDescriptor(x, CUDNN_TENSOR_NCHW_VECT_C, CUDNN_DATA_INT8x4, 2, 24, 8, 8);
    derive_from(x);
    convolve(x);
  }
  carry();
  fold();
  hand_back_dropouts();
  return cudnnDestroyTensorDescriptor(x);
}
