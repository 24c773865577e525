#pragma once

#include <string>

namespace dnnshim::harness {

// NVIDIA's library in a file, a folder or a Python environment, by its absolute path. Throws if there is
// none.
std::string real_cudnn_at(const std::string& place);

// Names the functions of a real cuDNN within the program's reach that our library lacks, and so would hide.
void warn_of_hidden_functions(const std::string& shim, const std::string& program);

// Adds our library to LD_PRELOAD and its folder to LD_LIBRARY_PATH, keeping what is there.
void arrange_preload(const std::string& shim, const std::string& scratch_folder);

}  // namespace dnnshim::harness
