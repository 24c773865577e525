#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The lines of profiles and recordings: a problem, and how often and how long it ran.
namespace dnnshim::observe {

struct Tally {
  std::string problem;  // with kUnreplayable in front, if it is
  std::string server;   // dnnshim or cudnn
  std::int64_t calls = 0;
  double microseconds = 0;  // of all the calls; 0 if none was timed
  double bytes = 0;         // that one call reads and writes
};

// What follows the problem on its line.
std::string note_text(const Tally& tally);

// Adds a file's lines to `tallies`, joining those of one problem and server.
void add_tallies(std::string_view file_contents, std::vector<Tally>& tallies);

// Tables by operation and by problem, and what the real cuDNN served.
std::string profile_text(const std::vector<Tally>& tallies, std::size_t most_problems);

}  // namespace dnnshim::observe
