#pragma once

#include "ops/convolution/dense/gemm.h"
#include "ops/convolution/dense/plan.h"
#include "ops/convolution/implicit_gemm/gather.h"
#include "ops/convolution/operands.h"

namespace dnnshim::convolution::dense {

// TMA needs a stride of whole vectors even along a dimension of length 1.
inline constexpr std::int64_t kUnusedStride = kVectorBytes;

// What one round of gathers and GEMMs covers.
struct Chunk {
  int images = 1;
  GemmAxes axes{};
  std::array<std::int64_t, kTensors> offsets{};  // of its first elements
  bool is_first = true;
};

// Where the GEMMs find a call's tensors, and the gathers that put them there.
class Placement {
 public:
  Placement(const Problem& problem, const Plan& plan, const Operands& operands, void* workspace);

  const AxisStrides& view(int tensor) const { return views_[tensor]; }
  std::byte* place(int tensor) const { return workspace_ + plan_.places[tensor]; }

  template <class Byte>
  Byte* advanced(Byte* data, std::int64_t elements) const {
    return data + elements * size_of(problem_.type);
  }

  // A chunk of the image or the result in the caller's memory.
  const std::byte* given(const Chunk& chunk, int tensor) const;

  // The same as a GEMM reads it. If images are innermost, the first stride is that of the channels.
  Input<4> lines(const Chunk& chunk, int tensor) const;

  // The result's gradient, by position.
  Input<2> evenly_spaced_result(const Chunk& chunk) const;

  // By tap and by row. A row is a filter, or a channel if the lines run along the filters.
  Input<2> filter() const;

  Gather gather(const Chunk& chunk, int tensor) const;
  Gather gather_filter() const;

  // From a data gradient in the workspace to the caller's planes.
  Gather gather_planes(const Chunk& chunk) const;

 private:
  const Problem& problem_;
  const Plan& plan_;
  const Operands& operands_;
  std::byte* workspace_;
  std::array<AxisStrides, kTensors> views_;
};

}  // namespace dnnshim::convolution::dense
