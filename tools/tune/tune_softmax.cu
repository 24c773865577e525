// Times every candidate plan of each problem on standard input, one a line:
//   forward|backward f16|bf16|f32|f64 OUTER LENGTH INNER
// With --once it only launches the plan in use, for a profiler. Otherwise
// it prints a row for a plain copy, one for the plan in use, then one for each other candidate.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>

#include "ops/softmax/kernels/call.h"
#include "ops/softmax/plan/candidates.h"
#include "ops/softmax/plan/describe.h"

namespace dnnshim::softmax {
namespace {

constexpr std::size_t kPoolBytes = std::size_t{2} << 30;
constexpr std::size_t kBytesPerReplay = 600'000'000;  // ten times the L2 cache

void must(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

template <class T>
__global__ void fill(T* values, std::size_t count) {
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const auto hash = static_cast<unsigned>(i * 0x9e3779b97f4a7c15 >> 40);
    values[i] = static_cast<T>(static_cast<float>(hash) * 0x1p-21F - 4);
  }
}

__global__ void copy(Operands operands, std::size_t vectors) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= vectors) return;
  uint4 value = static_cast<const uint4*>(operands.inputs[0])[i];
  if (operands.inputs[1] != nullptr) {
    const uint4 other = static_cast<const uint4*>(operands.inputs[1])[i];
    value = {value.x ^ other.x, value.y ^ other.y, value.z ^ other.z, value.w ^ other.w};
  }
  static_cast<uint4*>(operands.output)[i] = value;
}

class Tuner {
 public:
  Tuner() {
    if (const Status status = cuda::open_current_device(device_); !status.ok()) {
      throw std::runtime_error(status.message());
    }
    for (char*& pool : pools_) must(cudaMalloc(&pool, kPoolBytes));
    must(cudaStreamCreate(&stream_));
    must(cudaEventCreate(&start_));
    must(cudaEventCreate(&stop_));
  }

  void tune(const std::string& name, const Problem& problem, bool once) {
    const std::size_t bytes = problem.shape.elements() * size_of(problem.type);
    const std::size_t pitch = round_up(bytes, 512);
    if (2 * pitch > kPoolBytes) throw std::runtime_error(name + " is too large");
    const int calls =
        static_cast<int>(std::clamp<std::size_t>(kBytesPerReplay / (bytes * problem.tensors()), 2, 24));
    const auto operands = [&](int call) {
      const std::size_t at = call * pitch;
      return Operands{pools_[0] + at, {pools_[1] + at, problem.inputs() == 2 ? pools_[2] + at : nullptr}};
    };
    fill_inputs(problem.type);

    if (once) {
      const Plan plan = make_plan(make_geometry(problem, {}), device_.facts);
      must(launch_plan(plan, problem, operands(0), device_, stream_));
      return must(cudaStreamSynchronize(stream_));
    }

    const std::size_t vectors = ceil_div(bytes, kVectorBytes);
    const double copy_us = microseconds(
        calls, [&](int call) { copy<<<ceil_div(vectors, 256), 256, 0, stream_>>>(operands(call), vectors); });
    std::printf("%s\t%.2f\t1.000\tcopy\n", name.c_str(), copy_us);
    for (const Plan& plan : candidate_plans(make_geometry(problem, {}), device_.facts)) {
      const auto launch = [&](int call) {
        must(launch_plan(plan, problem, operands(call), device_, stream_));
      };
      // One call is enough to rule out a plan that leaves most of the GPU idle.
      double us = elapsed_microseconds([&] { launch(0); });
      if (us < 5 * copy_us + 100 || plan.blocks >= device_.facts.multiprocessors || !plan.streams)
        us = microseconds(calls, launch);
      std::printf("%s\t%.2f\t%.3f\t%s\n", name.c_str(), us, us / copy_us, describe(plan).c_str());
    }
    std::fflush(stdout);
  }

 private:
  void fill_inputs(ElementType type) {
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

  template <class Work>
  double elapsed_microseconds(Work work) {
    must(cudaEventRecord(start_, stream_));
    work();
    must(cudaEventRecord(stop_, stream_));
    must(cudaEventSynchronize(stop_));
    float milliseconds = 0;
    must(cudaEventElapsedTime(&milliseconds, start_, stop_));
    return milliseconds * 1000.0;
  }

  // Of one call, from the median of three replays after a first.
  template <class Launch>
  double microseconds(int calls, Launch launch) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t replay = nullptr;
    must(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal));
    for (int call = 0; call < calls; ++call) launch(call);
    must(cudaStreamEndCapture(stream_, &graph));
    must(cudaGraphInstantiateWithFlags(&replay, graph, 0));
    must(cudaGraphLaunch(replay, stream_));
    std::array<double, 3> times{};
    for (double& time : times) time = elapsed_microseconds([&] { must(cudaGraphLaunch(replay, stream_)); });
    must(cudaGraphExecDestroy(replay));
    must(cudaGraphDestroy(graph));
    std::ranges::sort(times);
    return times[1] / calls;
  }

  cuda::Device device_;
  std::array<char*, kMaxTensors> pools_{};
  ElementType filled_with_ = ElementType::int8;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t stop_ = nullptr;
};

void tune_all(std::istream& lines, bool once) {
  const std::map<std::string, ElementType> types{{"f16", ElementType::f16},
                                                 {"bf16", ElementType::bf16},
                                                 {"f32", ElementType::f32},
                                                 {"f64", ElementType::f64}};
  Tuner tuner;
  std::string direction;
  std::string type;
  std::int64_t outer = 0;
  std::int64_t length = 0;
  std::int64_t inner = 0;
  while (lines >> direction >> type >> outer >> length >> inner) {
    const std::string name = concat(direction, ' ', type, ' ', outer, ' ', length, ' ', inner);
    if ((direction != "forward" && direction != "backward") || !types.contains(type) ||
        std::min({outer, length, inner}) < 1) {
      throw std::runtime_error("not a problem: " + name);
    }
    Problem problem{.direction = direction == "forward" ? Direction::forward : Direction::backward,
                    .mode = Mode::channel,
                    .type = types.at(type),
                    .shape = {3, {outer, length, inner}}};
    problem.strides.fill({length * inner, inner, 1});
    tuner.tune(name, problem, once);
  }
  if (!lines.eof()) throw std::runtime_error("expected a direction, a type and three sizes on each line");
}

}  // namespace
}  // namespace dnnshim::softmax

int main(int argc, char** argv) {
  // Lazy loading would count against a kernel's first call.
  setenv("CUDA_MODULE_LOADING", "EAGER", 1);
  try {
    const bool once = argc == 2 && std::string(argv[1]) == "--once";
    if (argc > 1 && !once) throw std::runtime_error("the only option is --once");
    dnnshim::softmax::tune_all(std::cin, once);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "tune_softmax: " << error.what() << '\n';
    return 2;
  }
}
