#include "observe/output_file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "core/environment.h"

namespace dnnshim::observe {
namespace {

constexpr int kPermissions = 0666;

// Processes in different containers can have one number.
int create_unshared(const std::string& wanted, std::string& path) {
  if (struct stat facts{}; stat(wanted.c_str(), &facts) == 0 && !S_ISREG(facts.st_mode))
    return open(wanted.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);  // such as /dev/null
  for (int attempt = 0;; ++attempt) {
    path = attempt == 0 ? wanted : concat(wanted, ".", getpid(), attempt > 1 ? concat(".", attempt) : "");
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kPermissions);
    if (file >= 0 || errno != EEXIST) return file;
  }
}

std::int64_t system_cap() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  return static_cast<std::int64_t>(std::min<rlim_t>(limit.rlim_cur, INT64_MAX));
}

}  // namespace

OutputFile::~OutputFile() {
  if (is_open()) close(file_);
}

void OutputFile::open(Output output, const Options& options) {
  if (!options.wants(output)) return;
  output_ = output;
  cap_ = options.file_cap;
  system_cap_ = system_cap();
  path_ = options.path(output);
  file_ = path_ == kStandardError ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                                  : create_unshared(options.path(output), path_);
  if (!is_open()) return tell_of_unwritable(path_);
  append_past_cap(
      concat(format_of(output).first_line, kFormatVersion, output == Output::timeline ? "\"}\n" : "\n"));
  if (path_ != kStandardError) report_to_launcher(path_);
}

bool OutputFile::append(std::string_view text) {
  if (!is_open() || is_full_) return false;
  if (size_ + std::ssize(text) <= cap_) {
    append_past_cap(text);
    return !is_full_;
  }
  is_full_ = true;
  const std::string notice = concat("cut short at ", kFileCapVariable, "=", cap_);
  append_past_cap(output_ == Output::timeline ? concat(R"(,{"ph":"M","pid":0,"name":")", notice, "\"}\n")
                                              : concat("# ", notice, "\n"));
  return false;
}

void OutputFile::append_past_cap(std::string_view text) {
  if (!is_open() || has_failed_) return;
  const std::string_view end =
      output_ == Output::timeline ? kTimelineEnd : "";  // so that it is always valid JSON
  if (path_ == kStandardError ? write_all(file_, text)
      : end.empty()           ? write_at(size_, text)
                              : write_at(size_, concat(text, end))) {
    size_ += std::ssize(text);
    return;
  }
  tell_of_unwritable(path_);
  is_full_ = has_failed_ = true;
  // Half a line would make the whole file unreadable.
  if (path_ != kStandardError && ftruncate(file_, size_) == 0 && size_ > 0) write_at(size_, end);
}

void OutputFile::overwrite(std::int64_t offset, std::string_view text) {
  if (!is_open() || has_failed_ || write_at(offset, text)) return;
  tell_of_unwritable(path_);
  is_full_ = has_failed_ = true;
}

bool OutputFile::write_at(std::int64_t offset, std::string_view text) const {
  if (offset + std::ssize(text) > system_cap_) {
    errno = EFBIG;
    return false;
  }
  while (!text.empty()) {
    const ssize_t written = pwrite(file_, text.data(), text.size(), offset);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return false;
    text.remove_prefix(static_cast<std::size_t>(written));
    offset += written;
  }
  return true;
}

bool write_all(int file, std::string_view text) {
  sigset_t fatal;
  sigset_t before;
  sigemptyset(&fatal);
  sigaddset(&fatal, SIGPIPE);
  sigaddset(&fatal, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &fatal, &before);
  while (!text.empty()) {
    const ssize_t written = write(file, text.data(), text.size());
    if (written < 0 && errno != EINTR) break;
    if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
  }
  const int cause = errno;
  const timespec no_wait{};
  if (!text.empty() && (cause == EPIPE || cause == EFBIG)) sigtimedwait(&fatal, nullptr, &no_wait);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = cause;
  return text.empty();
}

void tell_of_unwritable(const std::string& path) {
  static constinit std::atomic<bool> has_told = false;
  const char* cause = std::strerror(errno);
  if (!has_told.exchange(true))
    tell_user(concat("cannot write ", path, ": ", cause, "; the program goes on"));
}

void tell_user(std::string_view message) { write_all(STDERR_FILENO, concat("dnnshim: ", message, "\n")); }

void report_to_launcher(std::string_view output_path) {
  const std::string folder = read_variable(kRunFolderVariable);
  if (folder.empty()) return;
  const std::string list = concat(folder, "/", getpid());
  const int file = open(list.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, kPermissions);
  if (file < 0) return;
  if (!output_path.empty()) write_all(file, concat(output_path, "\n"));
  close(file);
}

}  // namespace dnnshim::observe
