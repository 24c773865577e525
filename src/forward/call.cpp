#include "forward/call.h"

#include <array>

#include "forward/handle_twin.h"
#include "forward/tensor_twin.h"

namespace dnnshim::forward {

Status call(void* function, const Prototype& prototype, const Argument* arguments) {
  const auto is_written = [&](std::size_t i) { return (prototype.written_tensors >> i & 1) != 0; };
  std::array<Argument, kMostParameters> passed;
  bool accurate_softmax = false;
  for (std::size_t i = 0; i < prototype.parameters.size(); ++i) {
    const ParameterKind kind = prototype.parameters[i];
    passed[i] = arguments[i];
    if (kind == ParameterKind::handle) {
      auto* handle = arguments[i].as<cudnnHandle_t>();
      accurate_softmax = handle != nullptr && handle->settings.accurate_softmax;
      DNNSHIM_TRY(to_twin(handle));
      passed[i] = Argument(handle);
    } else if (kind == ParameterKind::tensor) {
      auto* tensor = arguments[i].as<cudnnTensorDescriptor_t>();
      DNNSHIM_TRY(is_written(i) ? to_writable_twin(tensor) : to_twin(tensor));
      passed[i] = Argument(tensor);
    } else if (kind == ParameterKind::softmax_algorithm && accurate_softmax &&
               arguments[i].as<int>() == CUDNN_SOFTMAX_FAST) {
      passed[i] = Argument(CUDNN_SOFTMAX_ACCURATE);
    }
  }

  DNNSHIM_TRY(from_real(prototype.invoke(function, passed.data())));
  for (std::size_t i = 0; prototype.written_tensors >> i != 0; ++i) {
    auto* tensor = arguments[i].as<cudnnTensorDescriptor_t>();
    if (is_written(i) && tensor != nullptr) DNNSHIM_TRY(copy_from_twin(*tensor));
  }
  return from_real(CUDNN_STATUS_SUCCESS);
}

}  // namespace dnnshim::forward
