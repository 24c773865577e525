#include "problems/problem.h"

namespace dnnshim::harness {

// Each is defined in the file or folder of its name.
std::vector<Operation> batch_norm_operations();
std::vector<Operation> convolution_operations();
std::vector<Operation> activation_operations();
std::vector<Operation> dropout_operations();
std::vector<Operation> tensors_operations();
std::vector<Operation> graph_operations();
std::vector<Operation> reduction_operations();
std::vector<Operation> softmax_operations();
std::vector<Operation> pooling_operations();
std::vector<Operation> local_norm_operations();
std::vector<Operation> spatial_transformer_operations();

const std::vector<Operation>& operations() {
  struct Family {
    const char* name;
    std::vector<Operation> (*operations)();
  };
  static constexpr Family kFamilies[] = {
      {"softmax", softmax_operations},
      {"batch_norm", batch_norm_operations},
      {"reduction", reduction_operations},
      {"tensors", tensors_operations},
      {"activation", activation_operations},
      {"dropout", dropout_operations},
      {"pooling", pooling_operations},
      {"local_norm", local_norm_operations},
      {"spatial_transformer", spatial_transformer_operations},
      {"convolution", convolution_operations},
      {"graph", graph_operations},
  };
  static const std::vector<Operation> all = [] {
    std::vector<Operation> list;
    for (const Family& family : kFamilies) {
      for (Operation& operation : family.operations())
        list.emplace_back(std::move(operation)).family = family.name;
    }
    return list;
  }();
  return all;
}

}  // namespace dnnshim::harness
