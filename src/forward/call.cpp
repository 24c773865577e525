#include "forward/call.h"

#include <array>

#include "forward/handle_twin.h"

namespace dnnshim::forward {

Status call(void* function, const Prototype& prototype, const Argument* arguments) {
  const auto is_written = [&](std::size_t i) { return (prototype.written_descriptors >> i & 1) != 0; };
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
    } else if (const Translator* translator = prototype.translators[i]) {
      DNNSHIM_TRY(translator->to_twin(passed[i], is_written(i)));
    } else if (kind == ParameterKind::softmax_algorithm && accurate_softmax &&
               arguments[i].as<int>() == CUDNN_SOFTMAX_FAST) {
      passed[i] = Argument(CUDNN_SOFTMAX_ACCURATE);
    }
  }

  DNNSHIM_TRY(from_real(prototype.invoke(function, passed.data())));
  for (std::size_t i = 0; prototype.written_descriptors >> i != 0; ++i) {
    if (is_written(i)) DNNSHIM_TRY(prototype.translators[i]->copy_back(arguments[i]));
  }
  return from_real(CUDNN_STATUS_SUCCESS);
}

}  // namespace dnnshim::forward
