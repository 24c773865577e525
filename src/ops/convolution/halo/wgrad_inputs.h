#pragma once

#include <optional>

#include "ops/convolution/halo/patch.h"
#include "ops/convolution/implicit_gemm/gather.h"
#include "ops/convolution/operands.h"

namespace dnnshim::convolution::halo {

// Where the filter gradient's kernel finds x and dy. TMA needs contiguous channels in 16 bits, and contiguous
// rows in TF32, which WGMMA cannot transpose. An input that does not lie so may be gathered into the
// workspace, some images at a time.
class WgradInputs {
 public:
  // As they are given.
  explicit WgradInputs(const Problem& problem);

  // With both fit for TMA. Nothing if one image needs more than `room`, or a group is not whole vectors.
  static std::optional<WgradInputs> gathered(const Problem& problem, std::int64_t room);

  // What one launch reads.
  const Image& image(int tensor) const { return of(tensor).read; }
  int images() const { return image(kImage).sizes[3]; }
  int launches() const { return static_cast<int>(ceil_div(x_.given.sizes[3], images())); }

  bool uses_tma(int tensor) const;
  bool gathers(int tensor) const { return of(tensor).image_bytes > 0; }

  // Enough for any smaller batch too.
  constexpr std::int64_t workspace() const { return workspace_; }

  // The total over all images.
  double gathered_bytes() const;

  // For the launch that starts at `first_image`.
  const void* data(int tensor, const Operands& operands, const void* workspace, int first_image) const;
  Gather gather(int tensor, const Operands& operands, void* workspace, int first_image) const;

 private:
  struct Input {
    Image given;
    Image read = given;
    std::int64_t image_bytes = 0;  // in the workspace
    std::int64_t place = 0;
  };

  const Input& of(int tensor) const { return tensor == kImage ? x_ : dy_; }
  bool is_planar() const { return type_ == ElementType::f32; }
  const std::byte* given(int tensor, const Operands& operands, int first_image) const;
  void pack(Input& input) const;

  ElementType type_;
  Input x_;
  Input dy_;
  std::int64_t workspace_ = 0;
};

}  // namespace dnnshim::convolution::halo
