#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "observe/autotuning.h"
#include "observe/gpu_context.h"
#include "observe/input_store.h"
#include "observe/stopwatch.h"
#include "observe/tally_file.h"

namespace dnnshim::observe {

// The trace, the profile with its timeline, and the recording of one process.
class Ledger {
 public:
  // One call on its way through.
  struct Entry {
    const Call& call;
    const ProgramMemory& memory;
    const void* handle = nullptr;
    cudaStream_t stream = nullptr;
    std::string problem = {};     // as a suite has it
    std::uint64_t tally_key = 0;  // calls that share it share a line, which shows the first
    std::string saved_fields = {};
    GpuContext context = {};
    std::optional<Stopwatch::Lap> lap = {};
    double host_start = 0;
  };

  explicit Ledger(const Options& options)
      : store_(options.path(Output::record), options.recorded_inputs_cap) {}

  void open(const Options& options);

  void before(Entry& entry);
  void after(Entry& entry, cudnnStatus_t status, std::string_view server);

  void note(std::string_view comment);

  // Waits for the current context, and frees its events. Other threads' calls go on meanwhile.
  void wait_for_timings();

  // Waits for the primary contexts too. Only for the exit: until then other threads may reset their devices.
  void wait_for_last_timings();

  // Empty if there is no profile.
  std::string profile_path() const { return profile_.file.is_open() ? profile_.file.path() : ""; }

 private:
  bool is_timing() const { return profile_.file.is_open() || record_.file.is_open(); }
  Stopwatch& stopwatch_of(const GpuContext& context);
  std::string save_values(const Entry& entry);
  Stopwatch::Report count(const Entry& entry, std::string_view server);
  void count_as_trials(Autotuning::Lines lines, std::int64_t calls);

  InputStore store_;
  std::mutex waiting_mutex_;  // taken before the other
  std::mutex mutex_;          // never held while waiting for the GPU
  OutputFile trace_;
  OutputFile timeline_;
  TallyFile profile_;
  TallyFile record_;
  Autotuning autotuning_;
  std::map<GpuContext, Stopwatch> stopwatches_;
};

}  // namespace dnnshim::observe
