#pragma once

#include <atomic>
#include <mutex>

namespace dnnshim {

// The real library's counterpart of one of our objects, made when a forwarded call first needs it. Threads
// that only read our object may race to do so.
template <class Object>
struct Twin {
  Object object = nullptr;
  std::atomic<bool> is_current = false;
  std::mutex updating;

  void mark_stale() { is_current.store(false, std::memory_order_relaxed); }
};

}  // namespace dnnshim
