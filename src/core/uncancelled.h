#pragma once

#include <pthread.h>

namespace dnnshim {

// Puts off this thread's cancellation for a scope. The system's unwinder cannot pass through our frames,
// which belong to a C++ runtime of our own, and would abort the program.
class Uncancelled {
 public:
  Uncancelled() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  Uncancelled(const Uncancelled&) = delete;
  ~Uncancelled() { pthread_setcancelstate(before_, &before_); }

 private:
  int before_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace dnnshim
