#include "core/listener.h"

#include "core/fork_safe_mutex.h"

namespace dnnshim {
namespace {

constinit Listener current;

}  // namespace

Listener current_listener() {
  const std::scoped_lock lock(fork_safe_mutex<Listener>());
  return current;
}

void set_listener(const Listener& listener) {
  const std::scoped_lock lock(fork_safe_mutex<Listener>());
  current = listener;
}

}  // namespace dnnshim
