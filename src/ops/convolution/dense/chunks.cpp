#include "ops/convolution/dense/chunks.h"

#include <algorithm>

namespace dnnshim::convolution::dense {
namespace {

// Sizes are doubles here, since a chunk that is too large may not fit any integer.
class Cut {
 public:
  Cut(const Problem& problem, const Plan& plan, int images, int rows)
      : problem_(problem), plan_(plan), images_(images), rows_(rows) {}

  double gathered_bytes(int tensor) const {
    return plan_.gathers[tensor] ? packed_elements(tensor) * size_of(problem_.type) : 0;
  }

  bool fits(std::int64_t budget_bytes) const {
    for (const int tensor : {kImage, kResult}) {
      const bool is_read_in_place = tensor != problem_.output() && !plan_.gathers[tensor];
      if (packed_elements(tensor) > kMostElements || (is_read_in_place && extent(tensor) > kMostElements))
        return false;
    }
    return gathered_bytes(kImage) + gathered_bytes(kResult) <= static_cast<double>(budget_bytes);
  }

 private:
  int length(int tensor, int dim) const {
    const GemmAxis& axis = plan_.axes[dim];
    const int cut = cut_tensor(problem_);
    if (dim != plan_.cut_axis || rows_ == length_of(axis, cut)) return length_of(axis, tensor);
    return tensor == cut ? rows_ : most_rows_met(axis, cut, rows_);
  }

  double packed_elements(int tensor) const {
    double elements =
        plan_.inner == InnerDim::images
            ? static_cast<double>(round_up(images_, vector_length(problem_))) * group_width(problem_, tensor)
            : images_ * static_cast<double>(problem_.groups * padded_width(problem_, tensor));
    for (int a = 0; a < 3; ++a) elements *= length(tensor, a);
    return elements;
  }

  double extent(int tensor) const {
    const AxisStrides view = axis_strides(problem_, tensor);
    double elements = (images_ - 1) * static_cast<double>(view.outer);
    for (int a = 0; a < 3; ++a) elements += (length(tensor, a) - 1) * static_cast<double>(view.at[a]);
    return elements;
  }

  const Problem& problem_;
  const Plan& plan_;
  int images_;
  int rows_;
};

// The size of the fewest equal parts of `whole` that fit, or 0.
template <class Fits>
int even_part(std::int64_t whole, Fits fits) {
  int fitting = 0;
  int too_large = static_cast<int>(std::min(whole, kMostElements)) + 1;
  for (int trial = too_large - 1; trial > fitting; trial = (fitting + too_large) / 2)
    (fits(trial) ? fitting : too_large) = trial;
  return fitting == 0 ? 0 : even_piece(whole, fitting);
}

}  // namespace

bool cut_into_chunks(const Problem& problem, std::int64_t budget_bytes, Plan& plan) {
  while (plan.cut_axis < 2 && length_of(plan.axes[plan.cut_axis], cut_tensor(problem)) == 1) ++plan.cut_axis;
  const int all_rows = length_of(plan.axes[plan.cut_axis], cut_tensor(problem));
  plan.chunk_rows = all_rows;
  plan.chunk_images = even_part(
      problem.batch, [&](int images) { return Cut(problem, plan, images, all_rows).fits(budget_bytes); });
  if (plan.chunk_images > 0) return true;
  plan.chunk_images = 1;
  plan.chunk_rows =
      even_part(all_rows, [&](int rows) { return Cut(problem, plan, 1, rows).fits(budget_bytes); });
  return plan.chunk_rows > 0 && plan.inner == InnerDim::channels && !plan.gathers[problem.output()];
}

double whole_gathered_bytes(const Problem& problem, const Plan& plan) {
  const auto images = static_cast<int>(std::min(problem.batch, kMostElements));
  const Cut whole(problem, plan, images, length_of(plan.axes[plan.cut_axis], cut_tensor(problem)));
  return whole.gathered_bytes(kImage) + whole.gathered_bytes(kResult);
}

std::int64_t gathered_bytes(const Problem& problem, const Plan& plan, int tensor) {
  return static_cast<std::int64_t>(
      Cut(problem, plan, plan.chunk_images, plan.chunk_rows).gathered_bytes(tensor));
}

}  // namespace dnnshim::convolution::dense
