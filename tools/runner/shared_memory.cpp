#include "runner/shared_memory.h"

#include <cerrno>
#include <cstring>

#include "support/error.h"

namespace dnnshim::harness {

SharedMemory::SharedMemory(std::int64_t bytes)
    : file_(memfd_create("dnnshim", MFD_CLOEXEC)),
      mapping_(bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_.number()) {
  if (mapping_.data() == nullptr || ftruncate(file_.number(), bytes) != 0) {
    throw Error("cannot make ", bytes >> 20, " MiB of shared memory: ", std::strerror(errno),
                "; lower --memory");
  }
}

SharedMemory::Block::Block(SharedMemory& memory, std::int64_t bytes) : memory_(memory) {
  if (bytes > memory.size()) throw Error("a piece of ", bytes, " bytes does not fit; raise --memory");
  std::unique_lock lock(memory.mutex_);
  memory.freed_.wait(lock, [&] {
    offset_ = 0;
    for (const auto& [begin, end] : memory.taken_) {
      if (begin - offset_ >= bytes) break;
      offset_ = end;
    }
    return offset_ + bytes <= memory.size();
  });
  memory.taken_[offset_] = offset_ + bytes;
}

SharedMemory::Block::~Block() {
  const std::lock_guard lock(memory_.mutex_);
  memory_.taken_.erase(offset_);
  memory_.freed_.notify_all();
}

}  // namespace dnnshim::harness
