#include "observe/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "core/environment.h"

namespace dnnshim::observe {
namespace {

constexpr int kPermissions = 0666;

// Processes in different containers can have one number.
int create_unshared(const std::string& wanted, std::string& path) {
  for (int attempt = 0;; ++attempt) {
    path = attempt == 0 ? wanted : concat(wanted, ".", getpid(), attempt > 1 ? concat(".", attempt) : "");
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kPermissions);
    if (file >= 0 || errno != EEXIST) return file;
  }
}

}  // namespace

OutputFile::~OutputFile() {
  if (is_open()) close(file_);
}

Status OutputFile::open(Output output, const Options& options) {
  if (!options.wants(output)) return {};
  output_ = output;
  cap_ = options.file_cap;
  path_ = options.path(output);
  file_ = path_ == kStandardError ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                                  : create_unshared(options.path(output), path_);
  if (!is_open()) {
    const char* variable = format_of(output == Output::timeline ? Output::profile : output).variable;
    return bad_param(variable, ": cannot write ", path_, ": ", std::strerror(errno));
  }
  append_past_cap(
      concat(format_of(output).first_line, kFormatVersion, output == Output::timeline ? "\"}\n" : "\n"));
  if (path_ != kStandardError) report_to_launcher(path_);
  return {};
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
  if (path_ == kStandardError) {
    write_all(file_, text);
  } else if (output_ == Output::timeline) {
    overwrite(size_, concat(text, kTimelineEnd));  // so that it is valid JSON at every moment
  } else {
    overwrite(size_, text);
  }
  size_ += std::ssize(text);
}

void OutputFile::overwrite(std::int64_t offset, std::string_view text) {
  while (is_open() && !text.empty()) {
    const ssize_t written = pwrite(file_, text.data(), text.size(), offset);
    if (written > 0) {
      text.remove_prefix(static_cast<std::size_t>(written));
      offset += written;
    } else if (errno != EINTR) {
      if (!is_full_) tell_user(concat("cannot write ", path_, ": ", std::strerror(errno)));
      is_full_ = true;
      return;
    }
  }
}

bool write_all(int file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(file, text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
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
