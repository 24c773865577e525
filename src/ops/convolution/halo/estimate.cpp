#include "ops/convolution/halo/estimate.h"

#include "ops/convolution/implicit_gemm/layouts.h"
#include "ops/convolution/times.h"

namespace dnnshim::convolution::halo {
namespace {

constexpr double kCyclesPerMicrosecond = 1605;
constexpr double kLaunch = 4.5;

// The cycles of one slice along K, for the whole tile. Narrow tiles wait for shared memory, and so do those
// whose ldmatrix takes several `passes`.
double slice_cycles(const Tile& tile, double passes) {
  return kConsumers * tile.blocks * std::max(tile.columns / 2.0, 4 + 16 * passes + tile.columns / 4.0);
}

// While a warpgroup pauses between its batches, only the other multiplies.
double with_pauses(double multiplying, double pauses) {
  return overlapped(multiplying, multiplying / kConsumers + pauses);
}

// ldmatrix reads eight positions' pixels at once, and those whose numbers are equal modulo 8 share banks.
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

// How many of a box's pixels are neighbours in a plane.
double run_length(const Image& image, const Box& box) {
  double pixels = 1;
  for (int a = 0; a < 3; ++a) {
    pixels *= std::min(box.side(a), image.sizes[a]);
    if (box.side(a) < image.sizes[a]) break;
  }
  return pixels;
}

// Whether a warp's stores to planes write parts of sectors.
bool cuts_sectors(const Image& image, const Box& box, int size) {
  const bool has_whole_rows = box.side(0) >= image.sizes[0];
  const std::int64_t of_box =
      has_whole_rows ? box.side(0) * std::min(box.side(1), image.sizes[1]) : box.side(0);
  const std::int64_t of_image = std::int64_t{image.sizes[0]} * (has_whole_rows ? image.sizes[1] : 1);
  return (of_box | of_image) % (kSectorBytes / size) != 0;
}

// What an element of the output costs, counted in bytes.
double stored_bytes(const FpropPlan& plan, int size) {
  const Image& image = plan.output.image;
  const bool is_by_element = !plan.output.uses_tma && plan.vectors == Vectors::none;
  if (image.channel_stride == 1) return size + (is_by_element ? 24.0 : 0);
  const double bytes = size + 33.2 / run_length(image, plan.box);
  if (plan.output.uses_tma) return bytes;
  return bytes + (is_by_element ? 3.11 : 0) + (cuts_sectors(image, plan.box, size) ? 6.14 : 0) +
         (plan.axes.output_strides[0] > 1 ? 2.9 : 0);
}

int chunk_channels(const FpropPlan& plan, int size) {
  return std::min(plan.patch.image.channels, plan.patch.row_bytes / size);
}

// For the producers' threads to copy one chunk.
double copy_cycles(const FpropPlan& plan, int size) {
  if (plan.patch.uses_tma) return 0;
  const int pixels = plan.patch.box.volume();
  const int channels = chunk_channels(plan, size);
  const auto batches = static_cast<double>(ceil_div(pixels, kFpropCopyWarps * kWarpThreads));
  if (plan.patch.image.channel_stride == 1) return batches * (1150 + 2 * 10.7 * channels);
  return batches * (1150 + 10.7 * channels) +
         0.484 * pixels * channels / run_length(plan.patch.image, plan.patch.box);
}

double load_cycles(const Patch& patch, int channels) {
  const int pixels = patch.box.volume();
  // TMA is slow on a row that lies mostly outside the tensor.
  const double of_row = 2 * patch.image.sizes[0] <= patch.box.side(0) ? 3.8 : 2.17;
  if (patch.uses_tma) return patch.is_planar ? of_row * pixels / patch.box.side(0) * channels : 0;
  channels = std::min(channels, patch.image.channels);
  const auto batches = static_cast<double>(ceil_div(pixels, matrix::kWarpgroupThreads));
  const double waiting = batches * 1860 * static_cast<double>(ceil_div(channels, kWgradCopyBatch));
  return waiting + channels * (patch.image.channel_stride == 1
                                   ? 31.4 * batches
                                   : 0.314 * pixels / run_length(patch.image, patch.box));
}

}  // namespace

Estimator::Estimator(const Problem& problem, const DeviceFacts& facts)
    : multiprocessors_(facts.multiprocessors), size_(size_of(problem.type)), output_(problem.output()) {
  for (int tensor = 0; tensor < kTensors; ++tensor)
    bytes_[tensor] = static_cast<double>(problem.shape(tensor).elements()) * size_;
}

double Estimator::waves_of(double clusters, int cluster_blocks) const {
  const int usable = multiprocessors_ - (cluster_blocks > 2 ? multiprocessors_ / 10 : 0);
  return std::ceil(clusters / std::max(usable / cluster_blocks, 1));
}

double Estimator::least_time(const Tile& tile, double slices) const {
  return kLaunch +
         overlapped(with_pauses(slices * slice_cycles(tile, 1), 0) / kCyclesPerMicrosecond,
                    0.9 * time_to_move(bytes_[kImage] + bytes_[kResult])) +
         (output_ == kFilter ? time_to_add_splits(bytes_[kFilter] / size_, size_, 1) : 0);
}

double Estimator::tile_cycles(const FpropPlan& plan) const {
  const int all_channels = plan.patch.image.channels;
  const int each = chunk_channels(plan, size_);
  const auto chunks = static_cast<double>(ceil_div(ceil_div(all_channels, plan.k_splits), each));
  const double slices =
      std::ceil(std::min<double>(all_channels, chunks * each) * size_ / matrix::kSliceBytes);
  const double steps = plan.axes.mean_taps * chunks;
  const double passes = plan.patch.is_planar ? (size_ == 2 ? 1 : 4)
                                             : ldmatrix_passes(plan.box, plan.axes.strides, plan.patch.box);
  const double mainloop = overlapped(
      with_pauses(plan.axes.mean_taps * slices * slice_cycles(plan.tile, passes), 360 * steps) + 202 * chunks,
      1030 * steps / (plan.filter_stages - 1));
  const double loading =
      chunks * (plan.patch.uses_tma ? 1560.0 / (plan.patch_stages - 1) : copy_cycles(plan, size_));
  const double storing = stored_bytes(plan, size_) * plan.box.volume() *
                         std::min(plan.tile.columns, plan.output.image.channels) / 36.0 / plan.k_splits;
  const double ending =
      659 + 6.59 * plan.tile.blocks * plan.tile.columns + (plan.output.uses_tma ? 0 : storing);
  return overlapped(mainloop + ending, loading + storing);
}

double Estimator::time_of(const FpropPlan& plan) const {
  const double cycles = waves_of(plan.tiles, plan.k_splits) * tile_cycles(plan) +
                        copy_cycles(plan, size_) / 2 + (plan.k_splits > 1 ? 2590 : 0);
  // Memory is slower for short parts of a pixel.
  const int each = chunk_channels(plan, size_);
  const bool reads_parts = plan.patch.image.channel_stride == 1 && each < plan.patch.image.channels &&
                           each * size_ < matrix::kPanelRowBytes;
  const double bytes = bytes_[other_than(output_)] * (reads_parts ? 1 + 41.9 / (each * size_) : 1) +
                       bytes_[output_] + bytes_[kFilter];
  return kLaunch + overlapped(cycles / kCyclesPerMicrosecond, time_to_move(bytes)) +
         (plan.filter_form == FilterForm::gathered ? 2.92 + 1.87 * time_to_move(bytes_[kFilter]) : 0);
}

double Estimator::box_cycles(const WgradPlan& plan) const {
  const double passes =
      plan.x.is_planar ? std::min(plan.strides[0], 4) : ldmatrix_passes(plan.box, plan.strides, plan.x.box);
  const double multiplying = 328 + 1.0 * plan.depth * size_ / matrix::kSliceBytes *
                                       with_pauses(slice_cycles(plan.tile, passes), 105);
  const double loading =
      load_cycles(plan.x, plan.tap_units.value() * kBlockRows) + load_cycles(plan.dy, plan.tile.columns);
  return overlapped(multiplying, loading, plan.uses_only_tma() ? (loading + 4450) / plan.stages : 0);
}

double Estimator::time_of(const WgradPlan& plan) const {
  const int launches = plan.inputs.launches();
  const double cycles =
      launches * waves_of(plan.blocks, 1) *
      (static_cast<double>(ceil_div(plan.boxes.volume(), plan.splits)) * box_cycles(plan) + 4520);
  const double reading = 0.9 * time_to_move(bytes_[kImage] + bytes_[kResult]) *
                         (plan.dy.is_planar ? 1 + 4.77 / plan.box.side(0) : 1);
  const int gathers = launches * (int{plan.inputs.gathers(kImage)} + int{plan.inputs.gathers(kResult)});
  const double gathering = 2.47 * gathers + time_to_move(plan.inputs.gathered_bytes()) *
                                                (2.2 + (plan.x.is_planar ? 27.1 / plan.x.image.sizes[0] : 0));
  return kLaunch + overlapped(cycles / kCyclesPerMicrosecond, reading) + gathering +
         time_to_add_splits(bytes_[kFilter] / size_, size_, plan.splits);
}

}  // namespace dnnshim::convolution::halo
