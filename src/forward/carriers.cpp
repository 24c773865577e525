#include "forward/carriers.h"

#include <algorithm>
#include <vector>

#include "forward/handle_twin.h"
#include "forward/real_function.h"
#include "forward/translator.h"

namespace dnnshim::forward {
namespace {

// Null where the label stands for no descriptor of ours.
const Translator* translator_for(cudnnFusedOpsConstParamLabel_t label) {
  switch (label) {
    case CUDNN_PARAM_XDESC:
    case CUDNN_PARAM_YDESC:
    case CUDNN_PARAM_ZDESC:
    case CUDNN_PARAM_DXDESC:
    case CUDNN_PARAM_DYDESC:
    case CUDNN_PARAM_DZDESC:
    case CUDNN_PARAM_YSTATS_DESC:
    case CUDNN_PARAM_BN_EQSCALEBIAS_DESC:
    case CUDNN_PARAM_BN_Z_EQSCALEBIAS_DESC:
    case CUDNN_PARAM_BN_SCALEBIAS_MEANVAR_DESC:
    case CUDNN_PARAM_ACTIVATION_BITMASK_DESC: return &kTranslator<cudnnTensorDescriptor_t>;
    case CUDNN_PARAM_ACTIVATION_DESC: return &kTranslator<cudnnActivationDescriptor_t>;
    case CUDNN_PARAM_CONV_DESC: return &kTranslator<cudnnConvolutionDescriptor_t>;
    case CUDNN_PARAM_WDESC:
    case CUDNN_PARAM_DWDESC: return &kTranslator<cudnnFilterDescriptor_t>;
    default: return nullptr;
  }
}

}  // namespace

Status set_backend_attribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                             cudnnBackendAttributeType_t type, std::int64_t count, const void* elements) {
  std::vector<cudnnHandle_t> twins;
  if (type == CUDNN_TYPE_HANDLE && elements != nullptr && count > 0) {
    const auto* handles = static_cast<const cudnnHandle_t*>(elements);
    twins.assign(handles, handles + count);
    for (cudnnHandle_t& handle : twins) DNNSHIM_TRY(to_twin(handle));
    elements = twins.data();
  }
  return DNNSHIM_REAL_FUNCTION(cudnnBackendSetAttribute)(descriptor, name, type, count, elements);
}

Status get_backend_attribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                             cudnnBackendAttributeType_t type, std::int64_t capacity, std::int64_t* count,
                             void* elements) {
  DNNSHIM_TRY(
      DNNSHIM_REAL_FUNCTION(cudnnBackendGetAttribute)(descriptor, name, type, capacity, count, elements));
  if (type != CUDNN_TYPE_HANDLE || elements == nullptr) return {};
  auto* handles = static_cast<cudnnHandle_t*>(elements);
  for (std::int64_t i = 0; i < (count != nullptr ? std::min(capacity, *count) : capacity); ++i) {
    if (cudnnHandle_t owner = owner_of(handles[i])) handles[i] = owner;
  }
  return {};
}

Status set_fused_parameter(cudnnFusedOpsConstParamPack_t pack, cudnnFusedOpsConstParamLabel_t label,
                           const void* parameter) {
  Argument passed(parameter);
  if (const Translator* translator = translator_for(label)) DNNSHIM_TRY(translator->to_twin(passed, false));
  return DNNSHIM_REAL_FUNCTION(cudnnSetFusedOpsConstParamPackAttribute)(pack, label,
                                                                        passed.as<const void*>());
}

Status get_fused_parameter(cudnnFusedOpsConstParamPack_t pack, cudnnFusedOpsConstParamLabel_t label,
                           void* parameter, int* is_null) {
  auto& get = DNNSHIM_REAL_FUNCTION(cudnnGetFusedOpsConstParamPackAttribute);
  const Translator* translator = translator_for(label);
  if (translator == nullptr) return get(pack, label, parameter, is_null);
  Argument twin(parameter);
  DNNSHIM_TRY(translator->to_twin(twin, true));
  DNNSHIM_TRY(get(pack, label, twin.as<void*>(), is_null));
  return is_null != nullptr && *is_null != 0 ? Status{} : translator->copy_back(Argument(parameter));
}

}  // namespace dnnshim::forward
