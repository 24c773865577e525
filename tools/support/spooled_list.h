#pragma once

#include <cstddef>
#include <stdexcept>
#include <utility>

#include "support/bytes.h"
#include "support/spool.h"

namespace dnnshim::harness {

// A list in spools. It hands out copies, so a changed item must be set again.
template <class T>
class SpooledList {
 public:
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  T operator[](std::size_t place) const {
    const Extent extent = extent_at(place);
    if (extent.bytes == 0) throw std::out_of_range("a spooled list has no such item");
    return from_bytes<T>(items_.read(extent.offset, extent.bytes));
  }

  // A place past the end leaves a gap, which must be filled or closed before the list is read.
  void set(std::size_t place, T item) {
    const std::string bytes = to_bytes(std::move(item));
    Extent extent = extent_at(place);
    if (bytes.size() > extent.bytes) extent.offset = items_.size();
    extent.bytes = bytes.size();
    items_.write(extent.offset, bytes);
    set_extent(place, extent);
  }

  void push_back(T item) { set(size_, std::move(item)); }

  void close_gaps() {
    const Spool all = std::exchange(extents_, {});
    const std::size_t places = std::exchange(size_, 0);
    for (std::size_t place = 0; place < places; ++place) {
      if (const Extent extent = extent_in(all, place); extent.bytes > 0) set_extent(size_, extent);
    }
  }

  struct Iterator {
    const SpooledList* list;
    std::size_t place;

    T operator*() const { return (*list)[place]; }
    void operator++() { ++place; }
    bool operator==(const Iterator&) const = default;
  };

  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size_}; }

 private:
  struct Extent {
    std::size_t offset = 0;
    std::size_t bytes = 0;  // 0 in a gap
  };

  static Extent extent_in(const Spool& extents, std::size_t place) {
    return from_bytes<Extent>(extents.read(place * sizeof(Extent), sizeof(Extent)));
  }

  Extent extent_at(std::size_t place) const { return extent_in(extents_, place); }

  void set_extent(std::size_t place, Extent extent) {
    extents_.write(place * sizeof(Extent), to_bytes(extent));
    if (place >= size_) size_ = place + 1;
  }

  Spool items_;
  Spool extents_;
  std::size_t size_ = 0;
};

}  // namespace dnnshim::harness
