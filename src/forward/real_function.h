#pragma once

#include <atomic>

#include "core/status.h"
#include "forward/real_library.h"

namespace dnnshim::forward {

// A function of the real library, looked up once.
class RealSymbol {
 public:
  explicit constexpr RealSymbol(const char* name) : name_(name) {}

  const char* name() const { return name_; }

  void* address_if_known() const noexcept { return address_.load(std::memory_order_acquire); }

  // Null if no library is loaded yet, or it lacks the function.
  void* address_if_loaded() noexcept {
    void* address = address_if_known();
    if (address == nullptr && (address = find_real_function(name_)) != nullptr) {
      address_.store(address, std::memory_order_release);
    }
    return address;
  }

  // Loads the library if need be.
  Status find(void*& address) {
    address = address_if_loaded();
    return address != nullptr ? Status{} : load_and_find(address);
  }

 private:
  [[gnu::noinline]] Status load_and_find(void*& address) {
    DNNSHIM_TRY(load_real_library());
    if ((address = address_if_loaded()) != nullptr) return {};
    return not_supported("cuDNN ", real_library()->description, " has no ", name_,
                         "; set DNNSHIM_CUDNN to a release that does");
  }

  const char* name_;
  std::atomic<void*> address_ = nullptr;
};

template <class Function>
class RealFunction : RealSymbol {
 public:
  using RealSymbol::RealSymbol;

  Function* if_loaded() noexcept { return reinterpret_cast<Function*>(address_if_loaded()); }

  // The arguments go as they are, so objects among them must be the real library's.
  template <class... Arguments>
  Status operator()(Arguments... arguments) {
    void* address = nullptr;
    DNNSHIM_TRY(find(address));
    return from_real(reinterpret_cast<Function*>(address)(arguments...));
  }
};

}  // namespace dnnshim::forward

#define DNNSHIM_REAL_FUNCTION(name)                                                  \
  ([]() -> auto& {                                                                   \
    static constinit dnnshim::forward::RealFunction<decltype(name)> function(#name); \
    return function;                                                                 \
  }())
