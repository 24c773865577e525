#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "core/driver.h"

namespace dnnshim::observe {

// Reads the monotonic clock, which the processes of one machine share.
double host_microseconds();

// Times the calls of one CUDA context with a pair of events on their stream, and picks up the results later,
// without waiting. That context must be current for every member but the destructor, which leaves the events
// to it.
class Stopwatch {
 public:
  struct Lap {
    cudaStream_t stream = nullptr;
    driver::Event start = nullptr;
    driver::Event stop = nullptr;
    double host_start = 0;
  };

  // The start is on the host's clock.
  using Report = std::function<void(double start, double microseconds)>;

  // Nothing if the call cannot be timed. The stream must not be capturing.
  std::optional<Lap> start(cudaStream_t stream);

  // Returns the lap's callback, which the caller may set or leave empty.
  Report& stop(const Lap& lap);

  void collect_finished();

  // Blocks until every stopped lap has finished on the GPU. It calls no Report.
  void wait() const;

  // Destroys the events of the collected laps.
  void free_events();

 private:
  struct Pending {
    Lap lap;
    Report report;
  };

  driver::Event take_event();
  void report(const Pending& pending);

  std::deque<Pending> pending_;
  std::vector<driver::Event> spare_;
  // Events give differences in a float, which would blur over hours, so each lap is placed by the one before.
  driver::Event last_start_ = nullptr;
  double last_start_time_ = 0;
};

}  // namespace dnnshim::observe
