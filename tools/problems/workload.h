#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "support/spooled_set.h"
#include "support/words.h"

// How often a recorded program made each call, and how long the calls took.
namespace dnnshim::harness {

struct Usage {
  std::int64_t calls = 0;
  double microseconds = 0;  // of all the calls

  void operator+=(const Usage& more) {
    calls += more.calls;
    microseconds += more.microseconds;
  }
};

using Usages = std::map<std::string, Usage>;

struct Workload {
  void add_calls(const std::string& problem, Usage usage);

  SpooledMap<Usage> problems;  // by their canonical text
  Usages operations;           // those that cannot be replayed included
};

// Whether the first line is that of a workload or a trace. Throws if it is of a later version.
bool starts_a_workload(const Spool& contents, const std::string& file_name);

// Adds a file of `dnnshim run --record` or `--trace`. Any other suite adds nothing.
void add_workload(const Spool& contents, const std::string& file_name, Workload& workload);

Workload read_workloads(const Words& suites);

}  // namespace dnnshim::harness
