#pragma once

#include <array>
#include <string_view>

#include "core/arena.h"
#include "ops/ctc/problem.h"

namespace dnnshim::ctc {

// Where the recursions keep the last frame's states.
inline constexpr std::array<std::string_view, 2> kPlanNames{"shared_states", "global_states"};

inline constexpr int kMostFrameThreads = 256;
// The classes that a thread loads at once.
inline constexpr int kLeastBatch = 8;
inline constexpr int kLargestBatch = 32;
inline constexpr int kMostStateThreads = 1024;

struct Plan {
  int labels = 0;         // room for each sequence's
  int states = 0;         // and for its labels with blanks around them
  int frame_threads = 0;  // of a block, which takes one frame of one sequence at a time
  int label_threads = 0;  // of one that subtracts a frame's posteriors
  int state_threads = 0;  // of a block, which takes one recursion
  int shared_bytes = 0;   // two frames of states, or 0 if they do not fit

  std::string_view name() const { return kPlanNames[shared_bytes > 0 ? 0 : 1]; }
};

Plan make_plan(const Problem& problem);

// What the first kernel finds out about a sequence.
struct Sequence {
  enum class Kind : int { possible, impossible, invalid };

  Kind kind;
  int frames;  // both are 0 unless it is possible
  int length;
};

// Chains the places at which a label holds one class, so that their posteriors add in a fixed order.
struct Label {
  int value;
  int next;  // or 0
  bool is_first;
};

// The arrays of frames are sequence-major.
struct Workspace {
  int* uploaded;  // input lengths, label lengths and labels that were on the host
  Sequence* sequences;
  Label* labels;
  double* log_likelihoods;
  double* emissions;  // of each frame: the blank's log probability, and each label's
  double* alpha;
  double* beta;  // without the frame's own emission
  double* frontiers;
};

Workspace carve(const Problem& problem, const Plan& plan, Arena& arena);

std::size_t workspace_bytes(const Problem& problem);

}  // namespace dnnshim::ctc
