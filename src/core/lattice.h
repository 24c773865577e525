#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/divisor.h"
#include "core/image.h"

namespace dnnshim {

// Numbers the sites of an image, or of a slab of it, so that a thread finds its own in 32-bit arithmetic.
class Lattice {
 public:
  // Leaves room in an int for rounding up to whole blocks.
  static constexpr std::int64_t kMostSites = std::int64_t{1} << 30;

  // Calls `visit` with slabs that hold each site once, until it returns false. Channels count fastest if
  // they are `inside`, and otherwise come after the spatial axes.
  template <class Visit>
  static void for_each_slab(const ImageSize& size, bool inside, std::int64_t most_sites, Visit visit) {
    const Digits whole{inside ? size.channels : 1, size.extent[2], size.extent[1], size.extent[0],
                       inside ? 1 : size.channels, size.batch};
    Digits most{};
    std::int64_t room = most_sites;
    for (int k = 0; k < kDigits; ++k) {
      most[k] = static_cast<int>(std::min<std::int64_t>(whole[k], room));
      room = most[k] == 1 ? room : room / most[k];
    }
    Digits origin{};
    for (int k = 0; k < kDigits;) {
      Lattice slab;
      slab.origin_ = origin;
      for (int d = 0; d < kDigits; ++d) {
        const int count = std::min(most[d], whole[d] - origin[d]);
        if (d < kDigits - 1 && count > 1) slab.counts_[d] = Count(count);
        slab.sites_ *= count;
      }
      if (!visit(slab)) return;
      for (k = 0; k < kDigits && whole[k] - origin[k] <= most[k]; ++k) origin[k] = 0;
      if (k < kDigits) origin[k] += most[k];
    }
  }

  // For an image of at most kMostSites.
  static Lattice whole(const ImageSize& size, bool inside) {
    Lattice only;
    for_each_slab(size, inside, kMostSites, [&](const Lattice& slab) {
      only = slab;
      return false;
    });
    return only;
  }

  constexpr int sites() const { return sites_; }

  constexpr Site site(int number) const {
    Digits digits = origin_;
    for (int k = 0; k < kDigits - 1; ++k) {
      const Count::Split split = counts_[k].split(number);
      digits[k] += split.remainder;
      number = split.quotient;
    }
    return {digits[5] + number, digits[0] + digits[4], {digits[3], digits[2], digits[1]}};
  }

 private:
  static constexpr int kDigits = 6;
  using Digits = std::array<int, kDigits>;  // the fastest first

  std::array<Count, kDigits - 1> counts_{};
  Digits origin_{};
  int sites_ = 1;
};

}  // namespace dnnshim
