#pragma once

#include <cudnn.h>

#include <cstddef>

#include "core/status.h"

// Frameworks choose their calls by these answers, so where there is a real library they are its answers.
namespace dnnshim::api {

// Frameworks ask for the version around every call, too often to search the environment each time.
void fix_version_override() noexcept;

std::size_t get_version() noexcept;
std::size_t get_max_device_version() noexcept;

// Ours is 0 in a build without CUDA.
std::size_t get_cudart_version() noexcept;

Status get_property(libraryPropertyType property, int* value);

// cuDNN checks that its sub-libraries are of one release. Alone we are a single file, so they always are.
Status check_version();

}  // namespace dnnshim::api
