/* Enough for NVIDIA's cudnn.h to compile on a machine with no CUDA toolkit. */
#pragma once

typedef enum libraryPropertyType_t { MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL } libraryPropertyType;
