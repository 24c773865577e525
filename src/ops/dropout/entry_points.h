#pragma once

#include <cudnn.h>

#include <cstddef>

#include "core/handle.h"

namespace dnnshim::dropout {

inline constexpr std::size_t kGeneratorBytes = 16;

// Starts the generator at this address anew, in the order of the handle's stream.
Status seed_generator(const Handle& handle, void* generator, unsigned long long seed);

Status get_reserve_bytes(cudnnTensorDescriptor_t x_desc, std::size_t* bytes);

Status forward(cudnnHandle_t handle, cudnnDropoutDescriptor_t descriptor, cudnnTensorDescriptor_t x_desc,
               const void* x, cudnnTensorDescriptor_t y_desc, void* y, void* reserve,
               std::size_t reserve_bytes);
Status backward(cudnnHandle_t handle, cudnnDropoutDescriptor_t descriptor, cudnnTensorDescriptor_t dy_desc,
                const void* dy, cudnnTensorDescriptor_t dx_desc, void* dx, void* reserve,
                std::size_t reserve_bytes);

}  // namespace dnnshim::dropout
