#pragma once

#include <pthread.h>

#include <mutex>

namespace dnnshim {

// The mutex of one process-wide `Owner`. fork() waits for it, so a child never inherits it locked by a thread
// that the child does not have. Never take one of these while holding another.
template <class Owner>
std::mutex& fork_safe_mutex() {
  static constinit std::mutex mutex;
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once,
               [] { pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); }); });
  return mutex;
}

}  // namespace dnnshim
