#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "support/descriptor.h"

namespace dnnshim::harness {

// Takes a long text a piece at a time.
using Sink = std::function<void(std::string_view piece)>;

// Bytes that move to an unnamed file in TMPDIR once they are many, so that a long run takes no more memory
// than a short one. They stay in memory if that folder is full or read-only.
// Any number of threads may read while none writes.
class Spool {
 public:
  Spool() = default;
  explicit Spool(std::string contents) : size_(contents.size()), memory_(std::move(contents)) {}

  // A file's own bytes, only to be read.
  Spool(Descriptor file, std::size_t size, std::string name)
      : size_(size), file_(std::move(file)), name_(std::move(name)) {}

  std::size_t size() const { return size_; }

  // Stops at the end.
  std::string read(std::size_t offset, std::size_t count) const;

  // Every block but the last has 64 KiB.
  void for_each_block(const Sink& take) const;

  // A gap before `offset` reads as zeros.
  void write(std::size_t offset, std::string_view bytes);
  void append(std::string_view bytes) { write(size_, bytes); }

 private:
  void move_to_file();

  std::size_t size_ = 0;
  std::string memory_;
  Descriptor file_;
  std::string name_ = "a temporary file";
  bool lacks_disk_ = false;
};

}  // namespace dnnshim::harness
