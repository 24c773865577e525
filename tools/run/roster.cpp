#include "run/roster.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "observe/run_folder.h"
#include "support/error.h"
#include "support/files.h"

// The file's entries each end in a NUL. The first is the version that the output had before the job. The
// others are what follows the output's name in each part's, since machines may mount the folder elsewhere.
namespace dnnshim::harness {
namespace {

// The kernel drops a killed launcher's locks, and NFS holds this kind across machines.
constexpr off_t kTurnByte = 0;      // held by one launcher, while it comes or goes
constexpr off_t kPresenceByte = 1;  // shared by all

struct flock lock_on(off_t byte, short type) {
  struct flock range {};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = byte;
  range.l_len = 1;
  return range;
}

void require(bool succeeded, const char* action, const std::string& path) {
  if (!succeeded) throw Error("cannot ", action, " ", path, ": ", std::strerror(errno));
}

}  // namespace

Roster::Roster(std::string output)
    : output_(std::move(output)), path_(concat(folder_of(output_), "/.", name_of(output_), ".dnnshim-runs")) {
  // The last launcher of an earlier job may remove the file while we wait for our turn.
  for (struct stat held{}, named{}; held.st_nlink == 0 || held.st_ino != named.st_ino;) {
    file_ =
        Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, DEFFILEMODE));
    require(file_.is_open(), "write", path_);
    lock(kTurnByte, F_WRLCK);
    if (fstat(file_.number(), &held) != 0 || stat(path_.c_str(), &named) != 0) {
      require(errno == ENOENT || errno == ESTALE, "read", path_);
      held = {};
    }
  }
  is_first_ = is_alone();
  if (is_first_) {
    require(ftruncate(file_.number(), 0) == 0, "write", path_);
    append(observe::file_version(output_));
  }
  lock(kPresenceByte, F_RDLCK);
  lock(kTurnByte, F_UNLCK);
}

Roster::~Roster() {
  if (is_last_) unlink(path_.c_str());
}

std::optional<Words> Roster::leave(const Words& parts) {
  lock(kTurnByte, F_WRLCK);
  for (const std::string& part : parts) {
    if (part.starts_with(output_ + ".")) append(part.substr(output_.size()));
  }
  is_last_ = is_alone();
  if (!is_last_) {
    file_ = Descriptor();
    return std::nullopt;
  }

  const off_t size = lseek(file_.number(), 0, SEEK_END);
  std::string text(static_cast<std::size_t>(std::max<off_t>(size, 0)), '\0');
  require(pread(file_.number(), text.data(), text.size(), 0) == size, "read", path_);
  const std::vector<std::string_view> entries = split_at('\0', text);
  Words all;
  if (observe::file_version(output_) != entries.front()) all.push_back(output_);
  for (std::size_t i = 1; i + 1 < entries.size(); ++i) {
    if (std::string part = concat(output_, entries[i]); !is_among(part, all)) all.push_back(std::move(part));
  }
  return all;
}

bool Roster::is_alone() const {
  struct flock other = lock_on(kPresenceByte, F_WRLCK);
  require(fcntl(file_.number(), F_GETLK, &other) == 0, "lock", path_);
  return other.l_type == F_UNLCK;
}

void Roster::lock(off_t byte, short type) const {
  const struct flock range = lock_on(byte, type);
  require(fcntl(file_.number(), F_SETLKW, &range) == 0, "lock", path_);
}

void Roster::append(const std::string& entry) const {
  require(write(file_.number(), entry.c_str(), entry.size() + 1) > std::ssize(entry), "write", path_);
}

}  // namespace dnnshim::harness
