/* What the other headers need from C and CUDA. Include cudnn.h, not this file. */
#ifndef CUDNN_PLATFORM_H_
#define CUDNN_PLATFORM_H_

#include <stddef.h>
#include <stdint.h>

#if !defined(DNNSHIM_WITHOUT_CUDA_HEADERS) && defined(__has_include)
#if !__has_include(<cuda_runtime_api.h>)
#define DNNSHIM_WITHOUT_CUDA_HEADERS 1
#endif
#endif

#ifdef DNNSHIM_WITHOUT_CUDA_HEADERS
/* The three CUDA types that the interface mentions, so that the CPU backend needs no toolkit. */
typedef struct CUgraph_st* cudaGraph_t;
typedef struct CUstream_st* cudaStream_t;
typedef enum libraryPropertyType_t { MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL } libraryPropertyType;
#else
#include <cuda_runtime_api.h>
#include <library_types.h>
#endif

/* Clients use these in their own declarations. Linux has one calling convention, and we deprecate nothing. */
#ifndef CUDNNWINAPI
#define CUDNNWINAPI
#endif
#define CUDNN_DEPRECATED
#define CUDNN_DEPRECATED_ENUM

#endif
