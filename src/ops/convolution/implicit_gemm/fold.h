#pragma once

#include <optional>

#include "ops/convolution/operands.h"

namespace dnnshim::convolution {

// Windows that do not overlap, as in a patch embedding, make a plain matrix product. This gives the same sums
// on the same memory, with the longest contiguous run of a window as its channels. Lines are then long, and a
// data gradient has few phases. Nothing if the problem has no such form, or gains nothing from it.
std::optional<Problem> fold_windows(const Problem& problem);

// Along an axis with one tap and no padding, a stride only picks pixels of x. This sees just those, so that
// no others are loaded or gathered. A data gradient must clear the others, and stays as it is.
Problem without_unread_pixels(Problem problem);

}  // namespace dnnshim::convolution
