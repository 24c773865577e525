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

// Such as /dev/null, or a pipe.
bool is_special(const std::string& path) {
  struct stat facts {};
  return stat(path.c_str(), &facts) == 0 && !S_ISREG(facts.st_mode);
}

// It does not wait for a pipe's reader to come, but writes wait for one that is slow.
int open_special(const std::string& path) {
  const int file = open(path.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (file >= 0) fcntl(file, F_SETFL, 0);
  return file;
}

// Processes in different containers can have one number.
int create_unshared(const std::string& wanted, std::string& path) {
  if (is_special(wanted)) return open_special(wanted);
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
  if (is_open() && is_still_ours()) close(file_);
}

void OutputFile::open(Output output, const Options& options) {
  if (!options.wants(output)) return;
  if (output == Output::timeline && is_special(options.path(Output::profile))) return;
  output_ = output;
  cap_ = options.file_cap;
  system_cap_ = system_cap();
  path_ = options.path(output);
  file_ = path_ == kStandardError ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                                  : create_unshared(options.path(output), path_);
  struct stat facts {};
  if (!is_open() || fstat(file_, &facts) != 0) return tell_of_unwritable(path_);
  device_ = facts.st_dev;
  inode_ = facts.st_ino;
  is_stream_ = path_ == kStandardError || lseek(file_, 0, SEEK_CUR) < 0;
  append_past_cap(
      concat(format_of(output).first_line, kFormatVersion, output == Output::timeline ? "\"}\n" : "\n"));
  if (!is_stream_) report_to_launcher(path_);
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
  if (is_stream_    ? is_still_ours() && write_all(file_, text)
      : end.empty() ? write_at(size_, text)
                    : write_at(size_, concat(text, end))) {
    size_ += std::ssize(text);
    return;
  }
  tell_of_unwritable(path_);
  is_full_ = has_failed_ = true;
  // Half a line would make the whole file unreadable.
  if (!is_stream_ && is_still_ours() && ftruncate(file_, size_) == 0 && size_ > 0) write_at(size_, end);
}

void OutputFile::overwrite(std::int64_t offset, std::string_view text) {
  if (!is_open() || has_failed_ || write_at(offset, text)) return;
  tell_of_unwritable(path_);
  is_full_ = has_failed_ = true;
}

// A daemon closes every descriptor, and its own files then get the same numbers.
bool OutputFile::is_still_ours() const {
  struct stat facts {};
  if (fstat(file_, &facts) == 0 && facts.st_dev == device_ && facts.st_ino == inode_) return true;
  errno = EBADF;
  return false;
}

bool OutputFile::write_at(std::int64_t offset, std::string_view text) const {
  if (!is_still_ours()) return false;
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
