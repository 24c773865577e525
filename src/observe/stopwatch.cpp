#include "observe/stopwatch.h"

#include <chrono>

namespace dnnshim::observe {
namespace {

// A program further ahead of the GPU than this has some calls left untimed, rather than made to wait.
constexpr std::size_t kMostPending = 4096;

std::optional<double> microseconds_between(driver::Event first, driver::Event second) {
  float milliseconds = 0;
  if (first == nullptr || driver::functions()->milliseconds_between(&milliseconds, first, second) != 0) {
    return std::nullopt;
  }
  return milliseconds * 1e3;
}

}  // namespace

double host_microseconds() {
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

driver::Event Stopwatch::take_event(Clock& clock) {
  driver::Event event = nullptr;
  if (clock.spare.empty()) return driver::functions()->create_event(&event, 0) == 0 ? event : nullptr;
  event = clock.spare.back();
  clock.spare.pop_back();
  return event;
}

std::optional<Stopwatch::Lap> Stopwatch::start(cudaStream_t stream) {
  const driver::Context context = driver::current_context();
  if (context == nullptr || pending_.size() >= kMostPending) return std::nullopt;
  Clock& clock = clocks_[context];
  const Lap lap{context, stream, take_event(clock), take_event(clock), host_microseconds()};
  if (lap.start != nullptr && lap.stop != nullptr &&
      driver::functions()->record_event(lap.start, stream) == 0) {
    return lap;
  }
  for (const driver::Event event : {lap.start, lap.stop}) {
    if (event != nullptr) clock.spare.push_back(event);
  }
  return std::nullopt;
}

Stopwatch::Report& Stopwatch::stop(const Lap& lap) {
  driver::functions()->record_event(lap.stop, lap.stream);
  pending_.push_back({lap, nullptr});
  return pending_.back().report;
}

void Stopwatch::wait() const {
  if (pending_.empty()) return;
  const driver::OutsideCapture outside_capture;
  for (const Pending& pending : pending_) {
    const driver::ContextScope context(pending.lap.context);
    driver::functions()->wait_for_event(pending.lap.stop);
  }
}

void Stopwatch::collect_finished() {
  if (pending_.empty()) return;
  const driver::OutsideCapture outside_capture;
  for (; !pending_.empty(); pending_.pop_front()) {
    const Lap& lap = pending_.front().lap;
    const driver::ContextScope context(lap.context);
    if (driver::functions()->query_event(lap.stop) == driver::kNotReady) return;
    report(pending_.front());
  }
}

void Stopwatch::report(const Pending& pending) {
  const Lap& lap = pending.lap;
  Clock& clock = clocks_[lap.context];
  const std::optional<double> gap = microseconds_between(clock.last_start, lap.start);
  const double start = gap ? clock.last_start_time + *gap : lap.host_start;
  const std::optional<double> duration = microseconds_between(lap.start, lap.stop);
  if (duration > 0 && pending.report) pending.report(start, *duration);

  clock.spare.push_back(lap.stop);
  if (clock.last_start != nullptr) clock.spare.push_back(clock.last_start);
  clock.last_start = lap.start;
  clock.last_start_time = start;
}

void Stopwatch::free_events() {
  for (auto& [context, clock] : clocks_) {
    if (clock.last_start != nullptr) clock.spare.push_back(clock.last_start);
    for (const driver::Event event : clock.spare) driver::functions()->destroy_event(event);
  }
  clocks_.clear();
}

}  // namespace dnnshim::observe
