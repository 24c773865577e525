#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_set>

#include "observe/input_store.h"
#include "observe/memory.h"
#include "observe/output_file.h"

namespace dnnshim::observe {

// Finds the calls that turn finite inputs into NaN or infinity. It scans a call's outputs, and goes back to
// the inputs only if something is wrong.
class Watch {
 public:
  // An input that the call is about to overwrite. One that is too large to copy is only scanned.
  struct KeptInput {
    std::optional<TensorCopy> copy;
    Oddities oddities = 0;
  };

  struct Subject {
    const Call& call;
    const ProgramMemory& memory;
    std::map<const TensorUse*, KeptInput> kept = {};
    std::int64_t number = 0;  // among the compute calls of the process, from 1
    std::string_view server = {};
  };

  explicit Watch(const Options& options) : store_(options.path(Output::watch), options.file_cap) {}

  void open(const Options& options) { file_.open(Output::watch, options); }
  bool is_on() const { return file_.is_open(); }

  static void before(Subject& subject);
  void after(const Subject& subject);

  void note(std::string_view comment);

 private:
  struct Tainted {
    const TensorUse* tensor;
    Oddities kinds;
  };

  void report_arrival(const Subject& subject, Tainted input);
  void report_origin(const Subject& subject, Tainted output, bool had_masks);
  void publish(const Subject& subject, const std::string& verdict, const std::vector<std::string>& details,
               const std::string& saved_problem);
  void step_aside(std::string_view reason, bool& has_said);

  InputStore store_;
  std::mutex mutex_;
  OutputFile file_;
  std::unordered_set<std::uint64_t> saved_problems_;
  int findings_told_ = 0;
  bool is_spreading_ = false;  // the last call gave NaN or infinity
  bool has_said_capture_ = false;
  bool has_said_unreadable_ = false;
};

}  // namespace dnnshim::observe
