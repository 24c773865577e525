#include "support/spool.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "support/error.h"

namespace dnnshim::harness {
namespace {

constexpr std::size_t kMostBytesInMemory = 128 << 10;
constexpr std::size_t kSpoolBlockBytes = 64 << 10;

bool write_at(const Descriptor& file, std::size_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(file.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return false;
    bytes.remove_prefix(written);
    offset += written;
  }
  return true;
}

}  // namespace

std::string Spool::read(std::size_t offset, std::size_t count) const {
  if (offset >= size_) return {};
  if (!file_.is_open()) return memory_.substr(offset, count);
  std::string bytes(std::min(count, size_ - offset), '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t got =
        pread(file_.number(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) throw Error("cannot read ", name_, ": ", got == 0 ? "it has shrunk" : std::strerror(errno));
    done += got;
  }
  return bytes;
}

void Spool::for_each_block(const Sink& take) const {
  for (std::size_t offset = 0; offset < size_; offset += kSpoolBlockBytes)
    take(read(offset, kSpoolBlockBytes));
}

void Spool::write(std::size_t offset, std::string_view bytes) {
  if (bytes.empty()) return;
  const std::size_t new_size = std::max(size_, offset + bytes.size());
  if (new_size > kMostBytesInMemory && !file_.is_open() && !lacks_disk_) move_to_file();
  if (file_.is_open() && !write_at(file_, offset, bytes)) {
    memory_ = read(0, size_);
    file_ = Descriptor();
    lacks_disk_ = true;
  }
  if (!file_.is_open()) {
    memory_.resize(new_size);
    bytes.copy(&memory_[offset], bytes.size());
  }
  size_ = new_size;
}

void Spool::move_to_file() {
  const char* folder = std::getenv("TMPDIR");
  std::string path = concat(folder != nullptr && *folder != '\0' ? folder : "/tmp", "/dnnshim-XXXXXX");
  Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  lacks_disk_ = !file.is_open() || unlink(path.c_str()) != 0 || !write_at(file, 0, memory_);
  if (lacks_disk_) return;
  file_ = std::move(file);
  std::string().swap(memory_);
}

}  // namespace dnnshim::harness
