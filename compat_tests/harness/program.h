#pragma once

#include <string>

#include "problems/problem.h"
#include "support/catch.h"
#include "support/files.h"

// Runs build/bin/dnnshim as a user does, on the CPU backend.
namespace dnnshim::test {

inline auto Has(const std::string& part) { return Catch::Matchers::ContainsSubstring(part); }

struct Ran {
  int status = 0;
  std::string output;  // standard output and standard error
};

// What `produce` hands to the visitor that follows these arguments.
template <class Produce, class... Arguments>
harness::Problems collect(Produce produce, const Arguments&... arguments) {
  harness::Problems problems;
  produce(arguments..., [&](const harness::ProblemPointer& problem) { problems.push_back(problem); });
  return problems;
}

// The full path of a file in compat_tests/harness/samples.
std::string sample(const std::string& name);

// An empty folder that commands run in.
class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  // `dnnshim` is on the PATH.
  Ran shell(const std::string& command) const;

  // Compares the faultless planted library with one that has this fault.
  Ran diff_with(const std::string& fault, const std::string& arguments) const;

  // Returns the file name of a library with this fault. See planted_library.cpp.
  std::string plant(const std::string& fault) const;

  std::string path(const std::string& name) const { return folder_ + "/" + name; }
  std::string read(const std::string& name) const { return harness::read_file(path(name)); }
  void write(const std::string& name, const std::string& contents) const {
    harness::write_file(path(name), contents);
  }

 private:
  std::string folder_;
};

}  // namespace dnnshim::test
