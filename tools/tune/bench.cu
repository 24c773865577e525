#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <utility>

#include "bench.h"
#include "core/data_type.h"
#include "core/integer_math.h"
#include "core/words.h"
#include "cuda/error.h"
#include "cuda/scratch.h"

namespace dnnshim::tune {
namespace {

constexpr std::size_t kPoolBytes = std::size_t{2} << 30;
constexpr std::size_t kBytesPerReplay = 600'000'000;  // ten times the L2 cache

template <class T>
__global__ void fill(T* values, std::size_t count) {
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const auto hash = static_cast<unsigned>(i * 0x9e3779b97f4a7c15 >> 40);
    values[i] = static_cast<T>(static_cast<float>(hash) * 0x1p-21F - 4);
  }
}

__global__ void copy(Bench::Buffers buffers, int inputs, std::size_t vectors) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= vectors) return;
  uint4 value = static_cast<const uint4*>(buffers.inputs[0])[i];
  if (inputs == 2) {
    const uint4 other = static_cast<const uint4*>(buffers.inputs[1])[i];
    value = {value.x ^ other.x, value.y ^ other.y, value.z ^ other.z, value.w ^ other.w};
  }
  static_cast<uint4*>(buffers.output)[i] = value;
}

// Calls `visit` for each way to choose one of every {a,b} in the line.
void for_each_expansion(const std::string& line, const std::function<void(const std::string&)>& visit) {
  const std::size_t open = line.find('{');
  const std::size_t close = line.find('}', open);
  if (close == std::string::npos) return visit(line);
  for (const std::string& choice : split(line.substr(open + 1, close - open - 1), ","))
    for_each_expansion(line.substr(0, open) + choice + line.substr(close + 1), visit);
}

}  // namespace

void must(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

void must(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

ElementType type_named(const std::string& name) {
  for (const ElementType type : {ElementType::f16, ElementType::bf16, ElementType::f32, ElementType::f64}) {
    if (name == facts_of(type).name) return type;
  }
  throw std::runtime_error("not a type: " + name);
}

Bench::Bench(bool once) : once_(once) {
  must(cuda::open_current_device(device_));
  for (char*& pool : pools_) must(cudaMalloc(&pool, kPoolBytes));
  must(cudaStreamCreate(&stream_));
  const cuda::Scratch first(1, device_, stream_);  // which makes the pool
  must(cudaEventCreate(&start_));
  must(cudaEventCreate(&stop_));
}

void Bench::begin(const std::string& problem, ElementType type, std::int64_t elements, int inputs,
                  double arithmetic_microseconds) {
  const std::size_t bytes = elements * size_of(type);
  pitch_ = round_up(bytes, 512);
  if (2 * pitch_ > kPoolBytes) throw std::runtime_error(problem + " is too large");
  problem_ = problem;
  calls_ = static_cast<int>(std::clamp<std::size_t>(kBytesPerReplay / (bytes * (inputs + 1)), 2, 24));
  plans_ = 0;
  arithmetic_microseconds_ = arithmetic_microseconds;
  fill_inputs(type);
  if (once_) return;

  const std::size_t vectors = ceil_div(bytes, sizeof(uint4));
  copy_microseconds_ = microseconds([&](const Buffers& buffers) {
    copy<<<ceil_div(vectors, 256), 256, 0, stream_>>>(buffers, inputs, vectors);
    return cuda::launch_status(cudaGetLastError());
  });
  std::printf("%s\t%.2f\t1.000\tcopy\n", problem_.c_str(), copy_microseconds_);
}

void Bench::time(const std::string& plan, const Launch& launch) {
  if (once_ && plans_++ > 0) return;
  // One call is enough to rule out a plan that leaves most of the GPU idle.
  double us = elapsed_microseconds([&] { must(launch(buffers(0))); });
  if (!once_ && us < 4 * (copy_microseconds_ + arithmetic_microseconds_) + 100) us = microseconds(launch);
  if (!once_)
    std::printf("%s\t%.2f\t%.3f\t%s\n", problem_.c_str(), us, us / copy_microseconds_, plan.c_str());
}

Bench::Buffers Bench::buffers(int call) const {
  const std::size_t at = call * pitch_;
  return {pools_[0] + at, {pools_[1] + at, pools_[2] + at}};
}

void Bench::fill_inputs(ElementType type) {
  if (std::exchange(filled_with_, type) == type) return;
  const auto fill_as = [&]<class T>(T) {
    for (char* pool : {pools_[1], pools_[2]}) {
      fill<<<4096, 256, 0, stream_>>>(reinterpret_cast<T*>(pool), kPoolBytes / sizeof(T));
    }
  };
  if (type == ElementType::f16) fill_as(__half{});
  if (type == ElementType::bf16) fill_as(__nv_bfloat16{});
  if (type == ElementType::f32) fill_as(float{});
  if (type == ElementType::f64) fill_as(double{});
}

double Bench::elapsed_microseconds(const std::function<void()>& work) {
  must(cudaEventRecord(start_, stream_));
  work();
  must(cudaEventRecord(stop_, stream_));
  must(cudaEventSynchronize(stop_));
  float milliseconds = 0;
  must(cudaEventElapsedTime(&milliseconds, start_, stop_));
  return milliseconds * 1000.0;
}

// The time of one call, from the median of three replays after a first.
double Bench::microseconds(const Launch& launch) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  must(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal));
  for (int call = 0; call < calls_; ++call) must(launch(buffers(call)));
  must(cudaStreamEndCapture(stream_, &graph));
  must(cudaGraphInstantiateWithFlags(&replay, graph, 0));
  must(cudaGraphLaunch(replay, stream_));
  std::array<double, 3> times{};
  for (double& time : times) time = elapsed_microseconds([&] { must(cudaGraphLaunch(replay, stream_)); });
  must(cudaGraphExecDestroy(replay));
  must(cudaGraphDestroy(graph));
  std::ranges::sort(times);
  return times[1] / calls_;
}

int tune_lines(int argc, char** argv, void (*tune_line)(Bench& bench, const std::string& line)) {
  // Lazy loading would count against a kernel's first call.
  setenv("CUDA_MODULE_LOADING", "EAGER", 1);
  try {
    const bool once = argc == 2 && std::string(argv[1]) == "--once";
    if (argc > 1 && !once) throw std::runtime_error("the only option is --once");
    Bench bench(once);
    for (std::string line; std::getline(std::cin >> std::ws, line); std::fflush(stdout)) {
      for_each_expansion(trim(line), [&](const std::string& problem) { tune_line(bench, problem); });
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << argv[0] << ": " << error.what() << '\n';
    return 2;
  }
}

}  // namespace dnnshim::tune
