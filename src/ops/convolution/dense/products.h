#pragma once

#include "ops/convolution/dense/placement.h"

namespace dnnshim::convolution::dense {

// The products that compute a piece, with their pointers and strides.
class Products {
 public:
  Products(const Problem& problem, const Plan& plan, const Operands& operands, const Placement& placement)
      : problem_(problem), plan_(plan), operands_(operands), placement_(placement) {}

  Product forward(const Piece& piece) const { return over_taps(piece, kImage); }

  // The elements of a data gradient with these remainders by the strides.
  Product phase(const Piece& piece, const std::array<int, 3>& remainders) const;

  // Forward, or a data gradient. Each image is a copy, and the sum runs over channels as if they were
  // positions.
  Product on_planes(const Piece& piece) const;

  Product filter_gradient(const Piece& piece) const;

 private:
  Product over_taps(const Piece& piece, int from) const;
  Output output_at(std::int64_t offset) const;
  Output filter_output(const Piece& piece) const;

  const Problem& problem_;
  const Plan& plan_;
  const Operands& operands_;
  const Placement& placement_;
};

}  // namespace dnnshim::convolution::dense
