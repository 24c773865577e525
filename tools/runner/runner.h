#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "comparison/inspect.h"
#include "runner/side.h"

namespace dnnshim::harness {

struct RunnerOptions {
  int threads = 0;  // 0 for one on each core
  std::int64_t memory_mib = 2048;
  double timeout_seconds = 60;
};

// Runs problems on some sides at once, and has the referee judge what they return.
class Runner {
 public:
  Runner(const Words& sides, const RunnerOptions& options);

  std::size_t side_count() const { return sides_.size(); }
  Side& side(std::size_t number) { return *sides_[number]; }

  // With every file that has been loaded by now.
  std::vector<Identity> identities();

  // Empty if the problem fits the memory of every side.
  std::string why_too_big(const Problem& problem) const;

  // Throws Interrupted.
  Trial run(const Problem& problem);

  // Calls `finished` from many threads, with each problem's number. Returns early after an interrupt.
  void run_all(const Problems& problems, const std::function<void(std::size_t, const Trial&)>& finished);

 private:
  bool fits_whole(const Problem& problem) const;

  int threads_;
  SharedMemory memory_;
  std::vector<std::unique_ptr<Side>> sides_;
};

}  // namespace dnnshim::harness
