#pragma once

#include <map>
#include <string>
#include <string_view>

#include "comparison/observation.h"
#include "libraries/identity.h"
#include "problems/problem.h"

namespace dnnshim::harness {

// What one library did with some problems. docs/problems.md describes the file.
struct Recording {
  Identity identity;
  std::map<std::string, Observation> observations;  // by canonical problem string
};

std::string recording_text(const Recording& recording);

// Throws if the text is truncated, damaged, of a later format, or something else altogether.
Recording parse_recording(std::string_view text, const std::string& name);

// Skipped if the recording lacks the problem.
Observation recorded_observation(const Recording& recording, const Problem& problem);

}  // namespace dnnshim::harness
