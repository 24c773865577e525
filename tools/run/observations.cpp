#include "run/observations.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "observe/run_folder.h"
#include "observe/tally.h"
#include "support/error.h"
#include "support/files.h"
#include "support/mapped_file.h"
#include "support/print.h"

namespace dnnshim::harness {
namespace {

using namespace observe;

constexpr std::size_t kProblemsAfterRun = 25;
constexpr std::size_t kSliceBytes = 1 << 20;

bool is_a(const Format& format, const std::string& path) {
  return MappedFile(path).bytes().starts_with(format.first_line);
}

bool is_to_file(const Options& options, const Format& format) {
  return options.wants(format.output) && options.path(format.output) != kStandardError;
}

// The first line, and each distinct comment but the span.
std::string heading_of(const Words& parts) {
  Words comments;
  for (const std::string& part : parts) {
    for (const std::string& line : split(read_file(part), "\n")) {
      if (line.starts_with("# ") && !line.starts_with(kSpanMark) && !is_among(line, comments))
        comments.push_back(line);
    }
  }
  return join(comments, "\n") + "\n";
}

Profile profile_of(const Words& parts) {
  Profile profile;
  for (const std::string& part : parts) add_to_profile(read_file(part), profile);
  return profile;
}

void merge_tallies(const Words& parts, const std::string& path) {
  std::string text = heading_of(parts);
  const Profile profile = profile_of(parts);
  if (!profile.lacks_span) text += concat(kSpanMark, fixed_text(profile.span_microseconds, 2), "\n");
  for (const Tally& tally : profile.tallies) text += concat(tally.problem, kNoteMark, note_text(tally), "\n");
  write_file(path, text);
}

// These can be large, so they are not held in memory.
void concatenate(const Format& format, const Words& parts, const std::string& path) {
  const bool is_timeline = format.output == Output::timeline;
  const std::string stem = written_path(path) + ".";
  write_file(path, [&](const Sink& out) {
    for (const std::string& part : parts) {
      const MappedFile file(part);
      std::string_view text = file.bytes();
      text = text.substr(0, is_timeline ? text.rfind("}\n") + 2 : text.rfind('\n') + 1);
      const std::size_t body = text.find('\n') + 1;
      if (part == parts.front()) out(text.substr(0, body));
      if (!is_timeline)
        out(concat("# process ", part.starts_with(stem) ? part.substr(stem.size()) : "that came first",
                   "\n"));
      for (std::size_t at = body; at < text.size(); at += kSliceBytes) out(text.substr(at, kSliceBytes));
    }
    if (is_timeline) out(kTimelineEnd);
  });
}

std::int64_t count_lines_with(std::string_view mark, const Words& parts) {
  std::int64_t count = 0;
  for (const std::string& part : parts) {
    const MappedFile file(part);
    for (std::size_t at = 0; (at = file.bytes().find(mark, at)) != std::string_view::npos; ++at) ++count;
  }
  return count;
}

std::string recording_summary(const Words& parts, const std::string& path) {
  std::int64_t calls = 0;
  std::int64_t replayable = 0;
  const std::vector<Tally> tallies = profile_of(parts).tallies;
  for (const Tally& tally : tallies) {
    calls += tally.calls;
    if (!tally.problem.starts_with(kUnreplayable)) replayable += tally.calls;
  }
  return concat(tallies.size(), " problems recorded in ", path, "; ", replayable, " of their ", calls,
                " calls can be replayed");
}

std::string summary_of(Output output, const Words& parts, const std::string& path, double run_microseconds) {
  switch (output) {
    case Output::trace:
      return concat(count_lines_with(concat(kNoteMark, "by="), parts), " calls traced in ", path);
    case Output::profile:
      // The times of several processes are no share of one run.
      return concat(
          "the profile in ", path, ":\n",
          profile_text(profile_of(parts), kProblemsAfterRun, parts.size() == 1 ? run_microseconds : 0));
    case Output::timeline: return concat("a timeline for Perfetto is in ", path);
    case Output::record: return recording_summary(parts, path);
    case Output::watch: break;
  }
  const std::int64_t findings = count_lines_with(concat("\n", kFindingMark), parts);
  if (findings == 0) return "no watched call gave NaN or infinity";
  return concat(findings, findings == 1 ? " finding" : " findings", " of the watch in ", path, ": ",
                count_lines_with(kOriginMark, parts), " of a call that made NaN or infinity");
}

void check_kind(const Format& format, const std::string& path) {
  check_replaceable(path, [&format](std::string_view start) { return start.starts_with(format.first_line); });
}

// The parts go only once the whole is written.
void merge(const Format& format, const Words& parts, const std::string& path, double run_microseconds) {
  const bool is_cut = count_lines_with(concat("cut short at ", kFileCapVariable), parts) > 0;
  const std::string summary = trim(summary_of(format.output, parts, path, run_microseconds));
  const std::string whole = written_path(path);
  check_kind(format, path);  // again, as the run may have taken days
  // Signals are blocked by now, so nothing would end a wait for a named pipe's reader.
  const bool is_pipe = std::filesystem::is_fifo(whole);
  const Descriptor pipe_end(is_pipe ? open(whole.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC) : -1);
  if (is_pipe && !pipe_end.is_open() && errno == ENXIO)
    throw Error("cannot write ", path, ": nothing reads it");
  if (format.output == Output::profile || format.output == Output::record) {
    merge_tallies(parts, path);
  } else if (parts != Words{whole}) {
    concatenate(format, parts, path);
  }
  for (const std::string& part : parts) {
    if (part != whole) unlink(part.c_str());
  }
  note(concat("dnnshim: ", summary, is_cut ? " (cut short at --file-cap)" : ""));
}

void tell_of_unmerged(const std::exception& error, const std::string& path) {
  note(concat("dnnshim: ", error.what(),
              is_stream(path) ? "" : concat("; each process keeps its own part of ", path)));
}

// A job may have waited hours for its turn, so it runs without the output.
void drop_if_unwritable(const Format& format, Options& options) {
  std::string& path = options.paths[static_cast<std::size_t>(format.output)];
  try {
    check_writable(path);
  } catch (const Error& error) {
    note(concat("dnnshim: ", error.what(), "; the program goes on"));
    path.clear();
    if (format.variable != nullptr) unsetenv(format.variable);
    if (format.output == Output::profile) options.paths[static_cast<std::size_t>(Output::timeline)].clear();
  }
}

}  // namespace

void check_outputs(Options& options) {
  if (is_to_file(options, format_of(Output::profile)) && is_stream(options.path(Output::profile))) {
    options.paths[static_cast<std::size_t>(Output::timeline)].clear();
  }
  Words files;
  for (const Format& format : kFormats) {
    if (is_to_file(options, format)) drop_if_unwritable(format, options);
    if (!is_to_file(options, format)) continue;
    const std::string& path = options.path(format.output);
    if (is_among(written_path(path), files)) throw Error(path, " is named for two outputs");
    if (!is_stream(path)) files.push_back(written_path(path));
    check_kind(format, path);
    if (format.variable != nullptr) setenv(format.variable, path.c_str(), 1);
  }
}

Observations::Observations(const Options& options, const RunFolder& folder) : folder_(folder) {
  for (const Format& format : kFormats) {
    if (folder.path().empty() || !is_to_file(options, format)) continue;
    Target& target = targets_.emplace_back(format, options.path(format.output));
    if (is_stream(target.path)) continue;
    try {
      const std::string whole = written_path(target.path);
      target.roster.emplace(whole);
      if (target.roster->is_first() && is_file(whole))
        std::ofstream(permit_to_replace(whole, folder.path())).close();
    } catch (const Error& error) {
      tell_of_unmerged(error, target.path);
      targets_.pop_back();
    }
  }
}

void Observations::merge_and_report(double run_microseconds) {
  for (; !targets_.empty(); targets_.pop_front()) {
    try {
      finish(targets_.front(), run_microseconds);
    } catch (const std::exception& error) {
      tell_of_unmerged(error, targets_.front().path);
    }
  }
}

void Observations::finish(Target& target, double run_microseconds) const {
  const std::string whole = written_path(target.path);
  const RunFolder::Parts own = folder_.parts_of(target.format.output);
  for (const std::string& part : own.unused) {
    if (part.starts_with(whole + ".")) unlink(part.c_str());
  }
  std::optional<Words> parts = target.roster ? target.roster->leave(own.used) : own.used;
  if (!parts)
    return note(concat("dnnshim: other runs still write to ", target.path, ", and the last will merge it"));
  std::erase_if(*parts, [&target](const std::string& part) { return !is_a(target.format, part); });
  if (!parts->empty()) return merge(target.format, *parts, target.path, run_microseconds);
  if (target.roster && is_a(target.format, whole))
    note(concat("dnnshim: this run had no call to show, so ", target.path, " is still an earlier run's"));
}

}  // namespace dnnshim::harness
