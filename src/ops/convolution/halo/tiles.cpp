#include "ops/convolution/halo/costs.h"

namespace dnnshim::convolution::halo {
namespace {

void extend_box(const Point& extents, int volume, int axis, Point sides,
                const std::function<void(const Point&)>& visit) {
  if (axis == 3) {
    sides[3] = even_piece(extents[3], volume);
    return visit(sides);
  }
  int previous = 0;
  for (int most = 1; previous < std::min(extents[axis], volume) && most < 2 * volume; most *= 2) {
    sides[axis] = even_piece(extents[axis], std::min(most, volume));
    if (sides[axis] != previous) extend_box(extents, volume / sides[axis], axis + 1, sides, visit);
    previous = sides[axis];
  }
}

}  // namespace

double moved_bytes(const Image& image, const Box& box, ElementType type) {
  if (image.channel_stride == 1) return size_of(type);
  const int run = box.side(0) < image.sizes[0] ? box.side(0) : box.side(0) * box.side(1);
  return size_of(type) + 1.0 * kSectorBytes / run;
}

double ldmatrix_passes(const Box& positions, const Point& strides, const Box& pixels) {
  constexpr int kRows = 8;
  const int samples = std::clamp(positions.volume() / kRows, 1, positions.side(0) % kRows == 0 ? 1 : 4);
  int passes = 0;
  for (int sample = 0; sample < samples; ++sample) {
    std::array<int, kRows> in_banks{};
    for (int row = 0; row < kRows; ++row) {
      const Point at = positions.at(sample * kRows + row);
      ++in_banks[pixels.index_of({at[0] * strides[0], at[1] * strides[1], at[2] * strides[2], at[3]}) %
                 kRows];
    }
    passes += std::ranges::max(in_banks);
  }
  return 1.0 * passes / samples;
}

double load_cycles(const Patch& patch, ElementType type, int channels, int threads, int batch) {
  const int pixels = patch.box.volume();
  if (patch.uses_tma) return pixels * std::max(channels * size_of(type), kSectorBytes) / kBytesPerCycle;
  const auto batches = static_cast<double>(ceil_div(pixels, threads) * ceil_div(channels, batch));
  return batches * kLatencyCycles / 2 +
         moved_bytes(patch.image, patch.box, type) * pixels * channels / kBytesPerCycle;
}

void for_each_box(const Point& extents, int volume, const std::function<void(const Point&)>& visit) {
  extend_box(extents, volume, 0, {}, visit);
}

Point boxes_over(const Point& extents, const Point& sides) {
  Point counts{};
  for (int a = 0; a < 4; ++a) counts[a] = static_cast<int>(ceil_div(extents[a], sides[a]));
  return counts;
}

std::optional<Box> patch_for(const Point& sides, const Point& strides, const Point& reaches, bool uses_tma) {
  constexpr int kMostPixels = matrix::kHopperSharedBytes / matrix::kSliceBytes;
  Point pixels{};
  for (int a = 0; a < 4; ++a) {
    pixels[a] = (sides[a] - 1) * strides[a] + reaches[a] + 1;
    if (uses_tma && pixels[a] > matrix::kLongestBoxSide) return std::nullopt;
  }
  return volume_of(pixels) <= kMostPixels ? std::optional(Box(pixels)) : std::nullopt;
}

}  // namespace dnnshim::convolution::halo
