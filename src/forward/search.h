#pragma once

#include <string>
#include <vector>

namespace dnnshim::forward {

// The files that the program would have loaded as libcudnn.so.9 without us, likeliest first. None is dnnshim.
std::vector<std::string> candidate_libraries();

// The sub-libraries beside `library`, in an order that they can be loaded in, if LD_LIBRARY_PATH would give
// it those of another installation. Otherwise none: it finds its own, and only those that it needs.
std::vector<std::string> shadowed_sub_libraries(const std::string& library);

}  // namespace dnnshim::forward
