#include "ops/convolution/gpu_timing.h"

#include <algorithm>
#include <cmath>

namespace dnnshim::convolution {
namespace {

// The first run also loads the kernels. Runs stop early once the time is too long for that to matter.
constexpr int kMostRuns = 4;
constexpr std::array<float, kMostRuns> kLongEnoughMilliseconds{50, 1, 1, 0};

using Event = std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)>;

Status checked(cudaError_t error) {
  return cuda::to_status(error, CUDNN_STATUS_EXECUTION_FAILED_CUDART, "timing an algorithm failed");
}

Status create(Event& event) {
  cudaEvent_t created = nullptr;
  DNNSHIM_TRY(checked(cudaEventCreate(&created)));
  event.reset(created);
  return {};
}

}  // namespace

GpuZeros allocate_zeros(std::size_t bytes, cudaStream_t stream) {
  void* address = nullptr;
  if (cudaMalloc(&address, bytes) != cudaSuccess) address = nullptr;
  GpuZeros zeros(address, cudaFree);
  if (zeros && cudaMemsetAsync(address, 0, bytes, stream) != cudaSuccess) zeros.reset();
  if (!zeros) cudaGetLastError();
  return zeros;
}

bool is_being_captured(cudaStream_t stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  return cudaStreamIsCapturing(stream, &capture) != cudaSuccess || capture != cudaStreamCaptureStatusNone;
}

Status time_on_gpu(const Choice& choice, const Problem& problem, const Operands& operands, void* workspace,
                   const cuda::Queue& queue, float& milliseconds) {
  Event start(nullptr, cudaEventDestroy);
  Event end(nullptr, cudaEventDestroy);
  DNNSHIM_TRY(create(start));
  DNNSHIM_TRY(create(end));
  milliseconds = HUGE_VALF;
  for (const float long_enough : kLongEnoughMilliseconds) {
    float elapsed = 0;
    DNNSHIM_TRY(checked(cudaEventRecord(start.get(), queue.stream)));
    DNNSHIM_TRY(run_on_gpu(choice, problem, operands, workspace, queue));
    DNNSHIM_TRY(checked(cudaEventRecord(end.get(), queue.stream)));
    DNNSHIM_TRY(checked(cudaEventSynchronize(end.get())));
    DNNSHIM_TRY(checked(cudaEventElapsedTime(&elapsed, start.get(), end.get())));
    milliseconds = std::min(milliseconds, elapsed);
    if (milliseconds >= long_enough) break;
  }
  return {};
}

}  // namespace dnnshim::convolution
