#include <algorithm>
#include <mutex>

#include "observe/scan.h"

namespace dnnshim::observe {
namespace {

constexpr int kThreads = 256;
constexpr std::int64_t kMostBlocks = 2048;
constexpr std::size_t kMostScans = 64;

// Static, so that watching cannot fail on a GPU whose memory the program has taken.
__device__ Oddities results[kMostScans];
constinit std::mutex results_mutex;

__global__ void look(const Scan scan, Oddities* result) {
  const Oddities found = scan.look(blockIdx.x * kThreads + threadIdx.x, std::int64_t{gridDim.x} * kThreads);
  if ((found & ~*result) != 0) atomicOr(result, found);
}

}  // namespace

bool scan_on_gpu(std::span<const Scan> scans, std::span<Oddities> found, cudaStream_t stream) {
  void* address = nullptr;
  // The program's work ends before the lock is taken, since it may be waiting for another thread's.
  if (scans.size() > kMostScans || cudaGetSymbolAddress(&address, results) != cudaSuccess ||
      cudaStreamSynchronize(stream) != cudaSuccess) {
    return false;
  }
  const std::scoped_lock lock(results_mutex);
  bool ok = cudaMemsetAsync(address, 0, found.size_bytes(), stream) == cudaSuccess;
  for (std::size_t i = 0; ok && i < scans.size(); ++i) {
    Scan scan = scans[i];
    Oddities* result = static_cast<Oddities*>(address) + i;
    void* arguments[] = {&scan, &result};
    const auto blocks =
        static_cast<unsigned>(std::min(kMostBlocks, (scan.elements + kThreads - 1) / kThreads));
    ok = cudaLaunchKernel(reinterpret_cast<const void*>(look), blocks, kThreads, arguments, 0, stream) ==
         cudaSuccess;
  }
  ok = ok && cudaMemcpyAsync(found.data(), address, found.size_bytes(), cudaMemcpyDeviceToHost, stream) ==
                 cudaSuccess;
  return cudaStreamSynchronize(stream) == cudaSuccess && ok;
}

}  // namespace dnnshim::observe
