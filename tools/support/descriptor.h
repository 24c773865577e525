#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <utility>

namespace dnnshim::harness {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }

 private:
  int number_;
};

// Owns mapped memory. data() is null if the mapping failed.
class Mapping {
 public:
  Mapping(std::size_t size, int protection, int flags, int file)
      : start_(mmap(nullptr, size, protection, flags, file, 0)), size_(size) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    if (start_ != MAP_FAILED) munmap(start_, size_);
  }

  std::byte* data() const { return start_ == MAP_FAILED ? nullptr : static_cast<std::byte*>(start_); }
  std::size_t size() const { return size_; }

 private:
  void* start_;
  std::size_t size_;
};

}  // namespace dnnshim::harness
