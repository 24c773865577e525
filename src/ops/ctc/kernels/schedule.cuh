#pragma once

#include <vector>

#include "cuda/upload.cuh"
#include "ops/ctc/kernels/frames.cuh"
#include "ops/ctc/kernels/labels.cuh"
#include "ops/ctc/kernels/recursion.cuh"

// The launches of one call.
namespace dnnshim::ctc {

template <class Launcher>
void upload_labels(Params& p, Launcher& launcher) {
  Operands& operands = p.operands;
  const std::int64_t batch = p.problem.batch;
  std::vector<int> values(operands.input_lengths, operands.input_lengths + batch);
  values.insert(values.end(), operands.label_lengths, operands.label_lengths + batch);
  values.insert(values.end(), operands.labels, operands.labels + p.problem.host_labels);
  cuda::upload<int>(values, p.workspace.uploaded, launcher);
  operands.input_lengths = p.workspace.uploaded;
  operands.label_lengths = p.workspace.uploaded + batch;
  operands.labels = p.workspace.uploaded + 2 * batch;
}

template <class T, class Launcher>
void launch_kernels(const Problem& problem, const Operands& operands, Launcher& launcher) {
  constexpr std::int64_t kMostFrameBlocks = 1 << 16;
  const Plan plan = make_plan(problem);
  Arena arena(operands.workspace);
  Params p{problem, plan, operands, carve(problem, plan, arena)};
  if (problem.are_labels_on_host) upload_labels(p, launcher);
  const std::int64_t batch = problem.batch;
  const std::int64_t frame_blocks = std::min(batch * problem.frames, kMostFrameBlocks);
  const bool has_gradient = operands.dx != nullptr;
  launcher.template run<label_kernel<kLabelThreads>>(batch, kLabelThreads, 0, p);
  if (problem.classes > kLeastBatch * kMostFrameThreads && problem.x.element == 1 &&
      (!has_gradient || problem.dx.element == 1)) {
    launcher.template run<emission_kernel<T, kLargestBatch>>(frame_blocks, plan.frame_threads, 0, p);
  } else {
    launcher.template run<emission_kernel<T, kLeastBatch>>(frame_blocks, plan.frame_threads, 0, p);
  }
  launcher.template run<recursion_kernel<T>>(has_gradient ? 2 * batch : batch, plan.state_threads,
                                             plan.shared_bytes, p);
  if (has_gradient) launcher.template run<gradient_kernel<T>>(frame_blocks, plan.label_threads, 0, p);
}

}  // namespace dnnshim::ctc
