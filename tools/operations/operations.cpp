#include "problems/problem.h"

namespace dnnshim::harness {

// Each is defined in the file of its name.
std::vector<Operation> convolution_operations();
std::vector<Operation> graph_operations();
std::vector<Operation> softmax_operations();

const std::vector<Operation>& operations() {
  static const std::vector<Operation> all = [] {
    std::vector<Operation> list;
    for (const auto family : {softmax_operations, convolution_operations, graph_operations}) {
      for (Operation& operation : family()) list.push_back(std::move(operation));
    }
    return list;
  }();
  return all;
}

}  // namespace dnnshim::harness
