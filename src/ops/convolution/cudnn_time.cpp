#include "ops/convolution/cudnn_time.h"

#include <algorithm>

#include "core/gpu_sizes.h"
#include "core/integer_math.h"
#include "ops/convolution/times.h"

namespace dnnshim::convolution {
namespace {

double growth_to(std::int64_t size, std::int64_t padded) {
  return static_cast<double>(padded) / static_cast<double>(size);
}

double growth_to_tiles(std::int64_t size) { return growth_to(size, size <= 64 ? 79 : round_up(size, 32)); }

// How many times more products its tiles hold than the layer has.
double padding_of(const Problem& problem) {
  const std::int64_t channels = problem.channels / problem.groups;
  const std::int64_t filters = problem.filters / problem.groups;
  if (problem.direction == Direction::backward_filter) {
    const std::int64_t of_filter = problem.shape(kFilter).elements() / problem.filters;
    return growth_to_tiles(filters) * growth_to_tiles(channels <= 8 ? of_filter : channels);
  }
  const bool is_forward = problem.direction == Direction::forward;
  const std::int64_t summed_bytes = (is_forward ? channels : filters) * size_of(problem.type);
  return growth_to_tiles(is_forward ? filters : channels) *
         growth_to(summed_bytes, round_up(summed_bytes, kSectorBytes));
}

}  // namespace

double least_time_of_cudnn(const Problem& problem, bool is_nchw) {
  const int size = size_of(problem.type);
  const auto elements = [&](int tensor) { return static_cast<double>(problem.shape(tensor).elements()); };
  const double products = elements(kResult) / static_cast<double>(problem.filters) * elements(kFilter) *
                          (problem.groups > 1 ? std::min(padding_of(problem), 29.0) : padding_of(problem));
  const bool is_tf32_wgrad =
      problem.type == ElementType::f32 && problem.direction == Direction::backward_filter;
  const double multiplying = products * size / 7.4e8 * (is_tf32_wgrad ? 1.74 : 1);
  const double moving = time_to_move((elements(kImage) + elements(kFilter) + elements(kResult)) * size);
  // It transposes NCHW, and pads channels to whole vectors, in launches of their own.
  const bool has_vectors =
      (problem.channels / problem.groups | problem.filters / problem.groups) * size % kVectorBytes == 0;
  const double converting = is_nchw ? 6.39 + 2.71 * moving : has_vectors ? 0 : 8.71;
  return 4.85 + overlapped(multiplying, 1.12 * moving) + converting + (problem.groups > 1 ? 12.7 : 0);
}

}  // namespace dnnshim::convolution
