#include "forward/callback.h"

#include "core/listener.h"
#include "forward/handle_twin.h"
#include "forward/real_function.h"

namespace dnnshim::forward {
namespace {

// The program knows only our handles.
void relay(cudnnSeverity_t severity, void* /*user_data*/, const cudnnDebug_t* call, const char* message) {
  const Listener listener = current_listener();
  if (listener.callback == nullptr) return;
  cudnnDebug_t translated = call != nullptr ? *call : cudnnDebug_t{};
  translated.handle = owner_of(translated.handle);
  listener.callback(severity, listener.user_data, &translated, message);
}

}  // namespace

void pass_on_listener() {
  const Listener listener = current_listener();
  const auto set_callback = DNNSHIM_REAL_FUNCTION(cudnnSetCallback).if_loaded();
  if (listener.mask == 0 || set_callback == nullptr) return;
  set_callback(listener.mask, listener.user_data, listener.callback != nullptr ? relay : nullptr);
}

}  // namespace dnnshim::forward
