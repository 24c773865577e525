#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "reports/report.h"

namespace dnnshim::harness {

// What all of a workload's calls of one problem cost.
struct WeightedTime {
  std::string problem;
  std::int64_t calls = 0;
  std::array<double, 2> microseconds{};  // by side
};

// How much of a recorded workload was compared, and what that part costs on each side.
struct WorkloadShare {
  explicit WorkloadShare(const Usages& workload = {});

  void add(const std::string& problem, const Usage& usage, const std::optional<Timing>& timing);

  // How far the candidate's total exceeds the baseline's, in percent. Some calls must have been timed.
  double slowdown() const { return 100 * (microseconds[kCandidate] / microseconds[kBaseline] - 1); }

  Usage whole;
  Usage compared;
  Usages left_out;  // by operation
  std::int64_t timed_calls = 0;
  std::array<double, 2> microseconds{};  // of those calls, by side
  std::vector<WeightedTime> heaviest;    // the ten that take longest on either side

  // "6 calls, 43.6% of the GPU time"
  std::string text_of(const Usage& part) const;
};

WorkloadShare workload_share(const Report& report);

// "12.5% more", "3% less"
std::string change_text(double percent);

// Whether --max-slowdown fails these results. A shard leaves that to the merged report.
bool exceeds_max_slowdown(const Report& report);

// The percentage that --min-coverage judges: of the GPU time that was asked for, or of the calls where their
// time is unknown. A shard answers for its own problems, and for the calls that no shard can replay.
double workload_coverage(const Report& report);

// "62.1% of the workload's calls and 80.4% of its GPU time". Empty if the report is of no workload.
std::string share_text(const Report& report);

// What was left out, the weighted time, and the engines that a side lacked.
Words workload_lines(const Report& report);

}  // namespace dnnshim::harness
