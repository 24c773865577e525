// Usage: footprint LIBRARY...
// What each libcudnn.so.9 costs its host: disk, time to the first result, memory, and time a call.
// Every trial is a new process whose CUDA context is ready, and the libraries take turns.
#include <cuda_runtime_api.h>
#include <cudnn.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace {

constexpr int kTrials = 5;
constexpr int kRows = 64;
constexpr int kColumns = 1000;
constexpr double kMegabyte = 1e6;

struct Trials {
  std::array<double, kTrials> first_result_ms, memory_mb, call_us;
};

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "footprint: %s failed\n", what);
  std::exit(1);
}

double seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double resident_mb() {
  double mapped = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * getpagesize() / kMegabyte;
}

// With the sub-libraries beside it.
double installed_mb(const char* library) {
  double bytes = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(std::filesystem::canonical(library).parent_path())) {
    if (!file.is_symlink() && file.path().filename().string().starts_with("libcudnn"))
      bytes += static_cast<double>(file.file_size());
  }
  return bytes / kMegabyte;
}

template <std::size_t kCount>
double median(std::array<double, kCount> values) {
  std::ranges::sort(values);
  return values[kCount / 2];
}

// In bursts that fit in the stream's queue, so that no call waits for the GPU.
template <class Call>
double host_us(const Call& call) {
  constexpr int kBurst = 200;
  std::array<double, 51> times{};
  for (double& time : times) {
    require(cudaDeviceSynchronize() == cudaSuccess, "the GPU");
    const double start = seconds();
    for (int i = 0; i < kBurst; ++i) call();
    time = (seconds() - start) * 1e6 / kBurst;
  }
  return median(times);
}

#define FIND(name) reinterpret_cast<decltype(&name)>(dlsym(library, #name))

void measure(const char* path, int trial, Trials& trials) {
  constexpr std::size_t kBytes = sizeof(float) * kRows * kColumns;
  void* data = nullptr;
  float result = 0;
  require(cudaMalloc(&data, kBytes) == cudaSuccess && cudaMemset(data, 0, kBytes) == cudaSuccess &&
              cudaMemcpy(&result, data, sizeof result, cudaMemcpyDefault) == cudaSuccess,
          "starting CUDA");

  const double memory_before = resident_mb();
  const double start = seconds();
  void* library = dlopen(path, RTLD_NOW);
  require(library != nullptr && FIND(cudnnCreate) != nullptr, "loading the library");
  cudnnHandle_t handle = nullptr;
  cudnnTensorDescriptor_t tensor = nullptr;
  require(FIND(cudnnCreate)(&handle) == CUDNN_STATUS_SUCCESS, "cudnnCreate");
  FIND(cudnnCreateTensorDescriptor)(&tensor);
  FIND(cudnnSetTensor4dDescriptor)(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, kRows, kColumns, 1, 1);
  const auto softmax = [&, forward = FIND(cudnnSoftmaxForward)] {
    const float one = 1;
    const float zero = 0;
    require(forward(handle, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_INSTANCE, &one, tensor, data, &zero,
                    tensor, data) == CUDNN_STATUS_SUCCESS,
            "cudnnSoftmaxForward");
  };
  softmax();
  cudaMemcpy(&result, data, sizeof result, cudaMemcpyDefault);
  trials.first_result_ms[trial] = (seconds() - start) * 1e3;
  trials.memory_mb[trial] = resident_mb() - memory_before;
  require(std::abs(result * kColumns - 1) < 1e-5, "checking the result");
  trials.call_us[trial] = host_us(softmax);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fputs("Usage: footprint LIBRARY...\n", stderr);
    return 2;
  }
  setenv("DNNSHIM_FORWARD", "off", 1);
  void* shared =
      mmap(nullptr, argc * sizeof(Trials), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require(shared != MAP_FAILED, "mmap");
  auto* trials = static_cast<Trials*>(shared);

  for (int trial = 0; trial < kTrials; ++trial) {
    for (int side = 1; side < argc; ++side) {
      if (fork() == 0) {
        measure(argv[side], trial, trials[side]);
        _exit(0);
      }
      int status = 0;
      require(wait(&status) > 0 && status == 0, argv[side]);
    }
  }

  std::puts(
      "| library | installed, MB | first softmax result, ms | host memory, MB | host time a call, us |");
  std::puts("|---|--:|--:|--:|--:|");
  for (int side = 1; side < argc; ++side) {
    std::printf("| %s | %.1f | %.1f | %.1f | %.2f |\n", argv[side], installed_mb(argv[side]),
                median(trials[side].first_result_ms), median(trials[side].memory_mb),
                median(trials[side].call_us));
  }
}
