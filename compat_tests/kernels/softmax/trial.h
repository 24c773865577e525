#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "kernels/softmax/cases.h"

namespace dnnshim::test {

// Inputs for a case, with special rows among ordinary ones, and the reference's opinion of the output.
class Trial {
 public:
  // Elements before and after each tensor; a whole number of cache lines.
  static constexpr int kGuard = 128;

  Trial(const Case& problem, bool in_place);

  // A tensor's allocation as it is before the call.
  const std::vector<std::byte>& initial(int tensor) const { return initial_.at(tensor); }
  std::size_t start_byte(int tensor) const;

  // The first wrong or stray element in the output's allocation, or nothing.
  std::string find_fault(const std::vector<std::byte>& output) const;

 private:
  struct Expected {
    std::size_t byte;
    double value;
    double tolerance;
  };

  template <class Real>
  void expect_row(const std::array<std::vector<double>, softmax::kMaxTensors>& values,
                  const std::vector<std::int64_t>& offsets);

  Case case_;
  std::array<std::vector<std::byte>, softmax::kMaxTensors> initial_;
  std::vector<Expected> expected_;
};

}  // namespace dnnshim::test
