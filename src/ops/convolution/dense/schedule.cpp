#include "ops/convolution/dense/schedule.h"

#include <algorithm>

#include "core/tensor_view.h"
#include "ops/convolution/dense/gemm_builder.h"
#include "ops/convolution/dense/wgrad.h"

namespace dnnshim::convolution::dense {
namespace {

class Scheduler {
 public:
  Scheduler(const Problem& problem, const Plan& plan, const Operands& operands, void* workspace,
            Executor& executor)
      : problem_(problem),
        plan_(plan),
        placement_(problem, plan, operands, workspace),
        gemms_(problem, plan, operands, placement_),
        executor_(executor) {}

  Status run() {
    if (plan_.gathers[kFilter]) DNNSHIM_TRY(executor_.gather(placement_.gather_filter()));
    const int rows = length_of(plan_.axes[plan_.cut_axis], cut_tensor(problem_));
    for (std::int64_t image = 0; image < problem_.batch;) {
      const int images = next_chunk_images(problem_, plan_, problem_.batch - image);
      for (int row = 0; row < rows; row += plan_.chunk_rows)
        DNNSHIM_TRY(compute(chunk_at(image, images, row)));
      image += images;
    }
    if (!plan_.adds_partials) return {};
    const int output = problem_.output();
    const Strides strides =
        output == kFilter ? partial_strides(problem_, plan_) : packed_strides(problem_.shape(output), true);
    return executor_.add_partials(reinterpret_cast<const float*>(placement_.place(output)),
                                  problem_.shape(output).dims[0] * strides[0], strides);
  }

 private:
  Chunk chunk_at(std::int64_t image, int images, int row) const {
    const GemmAxis& axis = plan_.axes[plan_.cut_axis];
    const int cut = cut_tensor(problem_);
    const int rows = std::min(plan_.chunk_rows, length_of(axis, cut) - row);
    const AxisSlice slice = rows == length_of(axis, cut) ? AxisSlice{axis} : slice_of(axis, cut, row, rows);
    Chunk chunk{.images = images, .axes = plan_.axes, .is_first = image == 0 && row == 0};
    chunk.axes[plan_.cut_axis] = slice.axis;
    for (const int tensor : {kImage, kResult}) {
      const AxisStrides& view = placement_.view(tensor);
      const int first = tensor == kImage ? slice.first_of_image : slice.first_of_result;
      chunk.offsets[tensor] = image * view.outer + first * view.at[plan_.cut_axis];
    }
    return chunk;
  }

  Status compute(const Chunk& chunk) {
    for (const int tensor : {kImage, kResult}) {
      if (plan_.gathers[tensor] && tensor != problem_.output())
        DNNSHIM_TRY(executor_.gather(placement_.gather(chunk, tensor)));
    }
    if (problem_.direction == Direction::backward_filter)
      return executor_.multiply(gemms_.filter_gradient(chunk));
    if (plan_.inner == InnerDim::planes) return executor_.multiply(gemms_.on_planes(chunk));
    return problem_.direction == Direction::forward ? executor_.multiply(gemms_.forward(chunk))
                                                    : compute_phases(chunk);
  }

  Status compute_phases(const Chunk& chunk) {
    const auto phases = [&](int a) { return std::min(chunk.axes[a].stride, chunk.axes[a].size); };
    for (int d = 0; d < phases(0); ++d) {
      for (int h = 0; h < phases(1); ++h) {
        for (int w = 0; w < phases(2); ++w) DNNSHIM_TRY(executor_.multiply(gemms_.phase(chunk, {d, h, w})));
      }
    }
    return plan_.gathers[kImage] ? executor_.gather(placement_.gather_planes(chunk)) : Status{};
  }

  const Problem& problem_;
  const Plan& plan_;
  Placement placement_;
  GemmBuilder gemms_;
  Executor& executor_;
};

}  // namespace

Status schedule(const Problem& problem, Plan plan, const Operands& operands, void* workspace,
                Executor& executor) {
  for (int tensor = 0; tensor < kTensors; ++tensor) {
    if (tensor != problem.output() && !plan.gathers[tensor] && !is_aligned(operands.tensors[tensor]))
      return not_supported("an input is not aligned to ", kVectorBytes, " bytes");
  }
  // A gather cannot blend, and writes whole vectors.
  if (problem.beta != 0 || !is_aligned(operands.output)) plan.gathers[problem.output()] = false;
  return Scheduler(problem, plan, operands, workspace, executor).run();
}

}  // namespace dnnshim::convolution::dense
