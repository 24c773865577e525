#include "core/read_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace dnnshim {
namespace {

class PieceReader {
 public:
  // O_NONBLOCK, or a pipe would wait here for its writer.
  explicit PieceReader(const std::string& path)
      : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    struct stat facts {};
    is_regular_ = file_ >= 0 && fstat(file_, &facts) == 0 && S_ISREG(facts.st_mode);
  }
  PieceReader(const PieceReader&) = delete;
  ~PieceReader() {
    if (file_ >= 0) close(file_);
  }

  // False at the end of the file.
  bool append_next(std::string& bytes) const {
    if (!is_regular_) return false;
    const std::size_t before = bytes.size();
    bytes.resize(before + kPieceBytes);
    ssize_t count = 0;
    do {
      count = read(file_, bytes.data() + before, kPieceBytes);
    } while (count < 0 && errno == EINTR);
    bytes.resize(before + std::max<ssize_t>(count, 0));
    return count > 0;
  }

 private:
  static constexpr std::size_t kPieceBytes = std::size_t{64} << 10;

  int file_;
  bool is_regular_ = false;
};

}  // namespace

std::string read_regular_file(const std::string& path) {
  const PieceReader reader(path);
  std::string bytes;
  while (reader.append_next(bytes)) continue;
  return bytes;
}

bool file_contains(const std::string& path, std::string_view text) {
  const PieceReader reader(path);
  std::string window;
  while (reader.append_next(window)) {
    if (window.find(text) != std::string::npos) return true;
    window.erase(0, window.size() - std::min(window.size(), text.size()));
  }
  return false;
}

}  // namespace dnnshim
