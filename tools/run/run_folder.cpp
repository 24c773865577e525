#include "run/run_folder.h"

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "core/environment.h"
#include "core/read_file.h"
#include "support/error.h"
#include "support/files.h"
#include "support/print.h"

namespace dnnshim::harness {
namespace {

// Without one that is still being written.
Words entries_of(const std::string& path) {
  const std::string text = read_regular_file(path);
  const std::vector<std::string_view> entries = split_at('\0', text);
  return {entries.begin(), entries.end() - 1};
}

}  // namespace

RunFolder::RunFolder() {
  const std::string chosen = read_variable("TMPDIR");
  const std::string wanted = real_path(concat(chosen.empty() ? "/tmp" : chosen, "/dnnshim-XXXXXX"));
  if (mkdtemp((path_ = wanted).data()) != nullptr) return;
  note(concat("dnnshim: cannot make the folder ", wanted,
              ", so there will be no summary, and each process keeps its own files; set TMPDIR"));
  path_.clear();
}

RunFolder::~RunFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Words RunFolder::lists() const { return path_.empty() ? Words{} : paths_matching(path_, "[0-9]*"); }

RunFolder::Parts RunFolder::parts_of(observe::Output output) const {
  Parts parts;
  const std::string opened = concat(static_cast<char>(observe::PartState::opened), output);
  const std::string used = concat(static_cast<char>(observe::PartState::used), output);
  for (const std::string& list : lists()) {
    for (const std::string& entry : entries_of(list)) {
      if (entry.starts_with(opened)) parts.unused.push_back(entry.substr(opened.size()));
      if (entry.starts_with(used)) parts.used.push_back(entry.substr(used.size()));
    }
  }
  std::erase_if(parts.unused, [&parts](const std::string& part) { return is_among(part, parts.used); });
  return parts;
}

bool RunFolder::ask_for_call_counts() const {
  if (path_.empty()) return false;
  try {
    // Written out, since a store into a hole would kill the program on a full disk.
    write_file(concat(path_, "/", observe::kCallCountsFile),
               std::string(sizeof(observe::CallCountsTable), '\0'));
    return true;
  } catch (const Error&) {
    return false;
  }
}

observe::CallCounts RunFolder::call_counts() const {
  const std::string bytes = read_regular_file(concat(path_, "/", observe::kCallCountsFile));
  observe::CallCountsTable table;
  std::memcpy(table.data(), bytes.data(), std::min(bytes.size(), sizeof table));
  observe::CallCounts sum;
  for (const observe::CallCounts& row : table) {
    for (std::size_t routing = 0; routing < row.calls.size(); ++routing)
      sum.calls[routing] += row.calls[routing];
  }
  return sum;
}

void RunFolder::tell_news(bool has_program_failed) {
  tell_once(observe::kNoKernelsNotice, "");
  tell_once(observe::kRefusalNotice, "the first call that it had to refuse was ");
  if (has_program_failed && told_.empty()) {
    tell_once(observe::kFailureNotice,
              "the program failed, and the last call that dnnshim did not serve was ");
  }
}

void RunFolder::tell_once(const char* notice, const char* opening) {
  if (path_.empty() || is_among(notice, told_)) return;
  const Words entries = entries_of(concat(path_, "/", notice));
  if (entries.empty()) return;
  note(concat("dnnshim: ", opening, entries.front()));
  told_.emplace_back(notice);
}

}  // namespace dnnshim::harness
