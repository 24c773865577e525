#include <cuda_runtime.h>

#include <algorithm>

#include "worker/device.h"

namespace dnnshim::harness {
namespace {

constexpr int kCopyThreads = 256;

// Two vectors a thread keep 64 KB of loads in flight on each multiprocessor, which fills Hopper's memory bus.
constexpr int kVectorsPerThread = 2;

struct CopyInputs {
  const uint4* at[3];
};

template <int kInputs>
__global__ void __launch_bounds__(kCopyThreads)
    copy_vectors(uint4* output, CopyInputs inputs, std::int64_t vectors) {
  const std::int64_t first = std::int64_t{blockIdx.x} * (kCopyThreads * kVectorsPerThread) + threadIdx.x;
  uint4 loaded[kVectorsPerThread][kInputs];
#pragma unroll
  for (int k = 0; k < kVectorsPerThread; ++k) {
    const std::int64_t i = first + k * kCopyThreads;
#pragma unroll
    for (int t = 0; t < kInputs; ++t) loaded[k][t] = i < vectors ? inputs.at[t][i] : uint4{};
  }
#pragma unroll
  for (int k = 0; k < kVectorsPerThread; ++k) {
    uint4 mixed = loaded[k][0];
#pragma unroll
    for (int t = 1; t < kInputs; ++t) {
      const uint4 other = loaded[k][t];
      mixed = {mixed.x ^ other.x, mixed.y ^ other.y, mixed.z ^ other.z, mixed.w ^ other.w};
    }
    const std::int64_t i = first + k * kCopyThreads;
    if (i < vectors) output[i] = mixed;
  }
}

void check(cudaError_t error) {
  if (error != cudaSuccess) throw DeviceFailure("CUDA error: ", cudaGetErrorString(error));
}

// Holds the GPU until the process ends, so it frees nothing.
class GpuDevice final : public Device {
 public:
  GpuDevice() { check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking)); }

  std::string gpu_name() const override {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, 0));
    return properties.name;
  }

  void* stream() const override { return stream_; }

  std::int64_t free_bytes() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total));
    return static_cast<std::int64_t>(free);
  }

  std::byte* reserve(std::int64_t bytes) override {
    constexpr std::int64_t kStep = std::int64_t{256} << 20;
    if (bytes <= capacity_) return memory_;
    finish();
    check(cudaFree(memory_));
    capacity_ = (bytes + kStep - 1) / kStep * kStep;
    const cudaError_t error = cudaMalloc(&memory_, capacity_);
    if (error == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      capacity_ = 0;
      return memory_ = nullptr;
    }
    check(error);
    return memory_;
  }

  // The host's side is pageable, so the driver has taken its copy by the time the call returns.
  void upload(std::byte* to, const std::byte* host, std::int64_t bytes) override {
    check(cudaMemcpyAsync(to, host, bytes, cudaMemcpyHostToDevice, stream_));
  }

  void download(std::byte* host, const std::byte* from, std::int64_t bytes) override {
    check(cudaMemcpyAsync(host, from, bytes, cudaMemcpyDeviceToHost, stream_));
    finish();
  }

  void fill(std::byte* to, int byte, std::int64_t bytes) override {
    check(cudaMemsetAsync(to, byte, bytes, stream_));
  }

  void duplicate(std::byte* to, const std::byte* from, std::int64_t bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream_));
  }

  void plain_copy(std::byte* to, std::span<std::byte* const> inputs, std::int64_t vectors) override {
    constexpr int kPerBlock = kCopyThreads * kVectorsPerThread;
    CopyInputs from{};
    const std::size_t count = std::min(inputs.size(), std::size(from.at));
    for (std::size_t t = 0; t < count; ++t) from.at[t] = reinterpret_cast<const uint4*>(inputs[t]);
    const auto kernel = count == 1 ? copy_vectors<1> : count == 2 ? copy_vectors<2> : copy_vectors<3>;
    const auto blocks = static_cast<unsigned>((vectors + kPerBlock - 1) / kPerBlock);
    kernel<<<blocks, kCopyThreads, 0, stream_>>>(reinterpret_cast<uint4*>(to), from, vectors);
    check(cudaGetLastError());
  }

  Replay capture(const std::function<void()>& enqueue) override {
    check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeRelaxed));
    enqueue();
    cudaGraph_t graph = nullptr;
    check(cudaStreamEndCapture(stream_, &graph));
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    check(cudaGraphDestroy(graph));
    const std::shared_ptr<CUgraphExec_st> owner(executable, cudaGraphExecDestroy);
    return [this, owner](int replays) { return time_replays(owner.get(), replays); };
  }

  void finish() override { check(cudaStreamSynchronize(stream_)); }

 private:
  // All are queued before any is waited for, so the GPU does not idle between them.
  std::vector<double> time_replays(cudaGraphExec_t executable, int replays) {
    while (static_cast<int>(events_.size()) <= replays) check(cudaEventCreate(&events_.emplace_back()));
    check(cudaEventRecord(events_[0], stream_));
    for (int replay = 0; replay < replays; ++replay) {
      check(cudaGraphLaunch(executable, stream_));
      check(cudaEventRecord(events_[replay + 1], stream_));
    }
    finish();
    std::vector<double> microseconds;
    for (int replay = 0; replay < replays; ++replay) {
      float milliseconds = 0;
      check(cudaEventElapsedTime(&milliseconds, events_[replay], events_[replay + 1]));
      microseconds.push_back(1e3 * milliseconds);
    }
    return microseconds;
  }

  cudaStream_t stream_ = nullptr;
  std::byte* memory_ = nullptr;
  std::int64_t capacity_ = 0;
  std::vector<cudaEvent_t> events_;
};

}  // namespace

std::unique_ptr<Device> open_gpu() { return std::make_unique<GpuDevice>(); }

GpuList list_gpus() {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
    return {{}, "no NVIDIA driver is installed"};
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count); error != cudaSuccess) {
    return {{}, cudaGetErrorString(error)};
  }
  GpuList list;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp gpu{};
    check(cudaGetDeviceProperties(&gpu, ordinal));
    list.descriptions.push_back(concat(gpu.name, ", sm_", gpu.major, gpu.minor, ", ",
                                       gpu.totalGlobalMem >> 20, " MiB, driver for CUDA ", driver / 1000, ".",
                                       driver % 1000 / 10));
  }
  return list;
}

}  // namespace dnnshim::harness
