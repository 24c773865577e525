#pragma once

#include <string>

namespace dnnshim::test {

// While it is on, a plan of the fused attention engine runs its kernels on the emulated GPU. The library's
// CPU backend would interpret the graph.
class EmulatedAttention {
 public:
  explicit EmulatedAttention(bool is_on);
  ~EmulatedAttention();
  EmulatedAttention(const EmulatedAttention&) = delete;
  EmulatedAttention& operator=(const EmulatedAttention&) = delete;

  // Why the last plan that was executed was not fused. Empty if it was.
  const std::string& why_not_fused() const;
};

}  // namespace dnnshim::test
