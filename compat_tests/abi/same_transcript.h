#pragma once

#include "abi/transcript.h"
#include "support/catch.h"
#include "support/machine.h"

namespace dnnshim::test {

// Runs the script on our library and on real cuDNN, and gives the lines that both wrote.
inline std::vector<std::string> require_same_transcript(const Script& script) {
  std::vector<std::string> theirs = transcript(real_cudnn_or_skip(), script);
  const std::vector<std::string> ours = transcript(our_library(), script);
  REQUIRE(!theirs.empty());
  REQUIRE(ours.size() == theirs.size());
  for (std::size_t i = 0; i < ours.size(); ++i) REQUIRE(ours[i] == theirs[i]);
  return theirs;
}

}  // namespace dnnshim::test
