/* Enough for NVIDIA's cudnn.h to compile on a machine with no CUDA toolkit. */
#pragma once

#include <stddef.h>

typedef struct CUgraph_st* cudaGraph_t;
typedef struct CUstream_st* cudaStream_t;
