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
  std::int64_t trials = 0;  // of an autotuner, which `calls` leaves out
  double trial_microseconds = 0;
};

// The calls of one process or of many.
struct Profile {
  std::vector<Tally> tallies;
  double span_microseconds = 0;  // from each process's first call to the end of its last, added up
  bool lacks_span = false;       // of some calls, as in a workload or an earlier release's profile
};

// Starts the comment that holds a profile's span.
inline constexpr std::string_view kSpanMark = "# span_us=";

// "12.5 ms"
std::string duration_text(double microseconds);

// The lengths of a batch's sequences change at every training step, so they do not make problems distinct.
std::string without_lengths(std::string_view problem);

// What follows the problem on its line.
std::string note_text(const Tally& tally);

// Adds a file's lines, joining those of one problem and server.
void add_to_profile(std::string_view file_contents, Profile& profile);

// Tables by operation and by problem, the trials, the share of the run, and what the real cuDNN served.
// `run_microseconds` is the program's whole time, if it is known.
std::string profile_text(const Profile& profile, std::size_t most_problems, double run_microseconds = 0);

}  // namespace dnnshim::observe
