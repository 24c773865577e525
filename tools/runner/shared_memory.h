#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>

#include "support/descriptor.h"

namespace dnnshim::harness {

// The memory through which tensors pass to and from the workers. Its size bounds what a run holds at once.
class SharedMemory {
 public:
  explicit SharedMemory(std::int64_t bytes);

  int descriptor() const { return file_.number(); }
  std::int64_t size() const { return static_cast<std::int64_t>(mapping_.size()); }
  std::byte* at(std::int64_t offset) const { return mapping_.data() + offset; }

  // Waits for room. The lowest place that fits is taken, since memory is slow when first touched.
  class Block {
   public:
    Block(SharedMemory& memory, std::int64_t bytes);
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    ~Block();

    std::int64_t offset() const { return offset_; }

   private:
    SharedMemory& memory_;
    std::int64_t offset_ = 0;
  };

 private:
  Descriptor file_;
  Mapping mapping_;
  std::mutex mutex_;
  std::condition_variable freed_;
  std::map<std::int64_t, std::int64_t> taken_;  // begin to end
};

}  // namespace dnnshim::harness
