#include "support/files.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "support/descriptor.h"
#include "support/error.h"
#include "support/limits.h"

namespace dnnshim::harness {
namespace {

constexpr std::size_t kFileBlockBytes = 64 << 10;

bool write_all(int file, std::string_view contents) {
  while (!contents.empty()) {
    const ssize_t written = write(file, contents.data(), contents.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) contents.remove_prefix(written);
  }
  return true;
}

// A pipe or a terminal, which must be written to and not replaced.
bool is_stream(const std::string& path) {
  struct stat facts {};
  return stat(path.c_str(), &facts) == 0 && !S_ISREG(facts.st_mode) && !S_ISDIR(facts.st_mode);
}

Error cannot_write(const std::string& path, int cause) {
  return Error("cannot write ", path, ": ", std::strerror(cause));
}

void write_in_blocks(const Descriptor& file, const std::string& path,
                     const std::function<void(const Sink&)>& produce) {
  if (!file.is_open()) throw cannot_write(path, errno);
  std::string block;
  const auto flush = [&] {
    if (!write_all(file.number(), block)) throw cannot_write(path, errno);
    block.clear();
  };
  produce([&](std::string_view piece) {
    if ((block += piece).size() >= kFileBlockBytes) flush();
  });
  flush();
}

struct InputFile {
  explicit InputFile(const std::string& given)
      : path(given), file(open(given.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (!file.is_open()) throw Error("cannot read ", path, ": ", std::strerror(errno));
    struct stat facts {};
    if (fstat(file.number(), &facts) != 0 || !S_ISREG(facts.st_mode)) return;
    known_size = facts.st_size;
    limit = kMostFileBytes;
    require_room(known_size);
  }

  void require_room(std::size_t bytes) const {
    if (bytes > limit)
      throw Error(path, " is larger than the limit of ", bytes_text(static_cast<double>(limit)));
  }

  void read_all(const Sink& take) const {
    std::array<char, kFileBlockBytes> block{};
    std::size_t total = 0;
    for (ssize_t count = 0; (count = read(file.number(), block.data(), block.size())) != 0;) {
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) throw Error("cannot read ", path, ": ", std::strerror(errno));
      require_room(total += count);
      take({block.data(), static_cast<std::size_t>(count)});
    }
  }

  std::string path;
  Descriptor file;
  std::size_t known_size = 0;  // 0 for a pipe, a device or a file of /proc
  std::size_t limit = kMostPipedBytes;
};

}  // namespace

std::string read_file(const std::string& path) {
  const InputFile input(path);
  std::string contents;
  contents.reserve(input.known_size);
  input.read_all([&](std::string_view block) { contents += block; });
  return contents;
}

Spool open_file(const std::string& path) {
  InputFile input(path);
  if (input.known_size > 0) return {std::move(input.file), input.known_size, path};
  Spool copy;
  input.read_all([&](std::string_view block) { copy.append(block); });
  return copy;
}

void write_file(const std::string& path, std::string_view contents) {
  write_file(path, [contents](const Sink& out) { out(contents); });
}

void write_file(const std::string& path, const std::function<void(const Sink&)>& produce) {
  if (is_stream(path))
    return write_in_blocks(Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC)), path, produce);
  const std::string target = real_path(path);
  const std::string draft = concat(target, ".", getpid(), ".part");
  try {
    const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    write_in_blocks(file, path, produce);
    if (fsync(file.number()) != 0 || std::rename(draft.c_str(), target.c_str()) != 0)
      throw cannot_write(path, errno);
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

void check_writable(const std::string& path) {
  if (is_stream(path)) return;
  if (is_folder(path)) throw cannot_write(path, EISDIR);
  if (access((folder_of(real_path(path)) + "/").c_str(), W_OK) != 0) throw cannot_write(path, errno);
}

bool is_file(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

Words paths_matching(const std::string& folder, std::string_view pattern) {
  std::string literal = folder;
  for (const std::string special : {"\\", "*", "?", "["})
    literal = replace_all(literal, special, "\\" + special);
  glob_t found{};
  glob(concat(literal, "/", pattern).c_str(), 0, nullptr, &found);
  Words paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

std::string real_path(const std::string& path) {
  std::error_code error;
  const auto resolved = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  return error ? path : resolved.string();
}

std::string folder_of(const std::string& path) { return std::filesystem::path(path).parent_path(); }
std::string name_of(const std::string& path) { return std::filesystem::path(path).filename(); }

std::string environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace dnnshim::harness
