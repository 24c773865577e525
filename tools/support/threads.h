#pragma once

#include <cstddef>
#include <functional>

namespace dnnshim::harness {

int usable_cores();

// Hands 0 to count-1 out in order. The first exception stops the handing out, and is thrown again here.
void parallel_for(std::size_t count, int threads, const std::function<void(std::size_t)>& body);

// Thrown out of work that an interrupt cut short.
struct Interrupted {};

// From now on SIGINT, SIGTERM and SIGHUP only raise a flag, so that finished results can be saved.
void catch_interrupts();
bool interrupted();

double seconds_now();

}  // namespace dnnshim::harness
