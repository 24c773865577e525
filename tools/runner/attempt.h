#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "comparison/inspect.h"
#include "runner/side.h"
#include "worker/protocol.h"

namespace dnnshim::harness {

// Carries one problem to the sides and its results back. Call one of the three functions, once.
class Attempt {
 public:
  Attempt(const Problem& problem, const std::vector<std::unique_ptr<Side>>& sides, SharedMemory& memory);

  // One request to each worker, so other problems may be under way. It also repeats the call, and checks
  // that the inputs are unchanged.
  Trial run_whole();

  // A window of a buffer at a time, on several threads. The workers must have no other problem meanwhile.
  Trial run_in_pieces(int threads);

  Trial skip(const std::string& cause);

 private:
  using Step = protocol::Step;

  struct Piece {
    int tensor = 0;
    Window window;
  };

  void look_up(std::size_t side, const Recording& recording);
  std::vector<Piece> cut(std::int64_t piece_bytes) const;
  Step step(Step::Action action, const Piece& piece, std::int64_t shared_at) const;
  Step prepare(const Piece& piece, std::int64_t shared_at);

  bool is_going(std::size_t side);
  void send(std::size_t side, const std::vector<Step>& steps);
  void judge(Referee& referee, const Piece& piece, std::int64_t shared_at, std::int64_t side_pitch);

  const Problem& problem_;
  const std::vector<std::unique_ptr<Side>>& sides_;
  SharedMemory& memory_;
  std::vector<Place> wanted_;
  std::mutex trial_mutex_;
  Trial trial_;
};

}  // namespace dnnshim::harness
