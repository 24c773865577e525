#pragma once

#include <bit>

namespace dnnshim {

// Divides a block's threads into teams that each share one job. Both counts are powers of two.
class Teams {
 public:
  constexpr Teams() = default;

  // The members of a team are `adjacent` threads, or else adjacent threads are in different teams.
  constexpr Teams(int threads, int size, bool adjacent)
      : size_(size),
        count_(threads / size),
        member_shift_(adjacent ? 0 : std::countr_zero<unsigned>(count_)),
        team_shift_(adjacent ? std::countr_zero<unsigned>(size) : 0) {}

  constexpr int size() const { return size_; }
  constexpr int count() const { return count_; }
  constexpr int threads() const { return size_ * count_; }
  constexpr int spacing() const { return 1 << member_shift_; }
  constexpr int member(int thread) const { return thread >> member_shift_ & (size_ - 1); }
  constexpr int team(int thread) const { return thread >> team_shift_ & (count_ - 1); }

 private:
  int size_ = 1;
  int count_ = 1;
  int member_shift_ = 0;
  int team_shift_ = 0;
};

}  // namespace dnnshim
