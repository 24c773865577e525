#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "worker/device.h"

namespace dnnshim::harness {

// The buffers that a library sizes itself, each with a guard band behind it. They have memory of their own,
// since they are sized when the tensors are already in place.
class Workspaces {
 public:
  explicit Workspaces(std::unique_ptr<Device> device) : device_(std::move(device)) {}

  // Empty if they would crowd out the other side. They take the place of the last ones.
  std::vector<std::byte*> reserve(const std::vector<std::int64_t>& sizes);

  void forget() { buffers_.clear(); }

  // Once the work is done: the first changed byte of a guard band, counted from its buffer's start.
  std::optional<std::int64_t> first_overrun();

 private:
  struct Buffer {
    std::byte* start;
    std::int64_t size;
  };

  std::unique_ptr<Device> device_;
  std::int64_t largest_ = 0;
  std::vector<Buffer> buffers_;
};

}  // namespace dnnshim::harness
