#include <cmath>
#include <set>

#include "core/host_element.h"
#include "kernels/convolution/cases.h"
#include "kernels/gpu.h"
#include "ops/convolution/cpu.h"
#include "ops/convolution/gpu.h"

namespace dnnshim::test {
namespace {

using namespace convolution;
using Bytes = std::vector<std::byte>;

// A tensor on both sides. On the GPU it ends with its allocation, so that compute-sanitizer sees an overrun.
class Buffer {
 public:
  Buffer(ElementType type, std::int64_t elements, int seed, int offset, float scale = 1)
      : type_(type),
        skipped_(offset * size_of(type)),
        host_(elements * size_of(type)),
        memory_(allocate(skipped_ + host_.size())) {
    dispatch_host_element(type, [&]<class Stored>(Stored) {
      for (std::int64_t i = 0; i < elements; ++i)
        store_element<Stored>(host_.data(), i, static_cast<float>(small_number(i, seed)) * scale);
    });
    first_values_ = host_;
    upload();
  }

  void* at(bool on_gpu) { return on_gpu ? static_cast<std::byte*>(memory_.get()) + skipped_ : host_.data(); }
  void upload() { must(cudaMemcpy(at(true), first_values_.data(), host_.size(), cudaMemcpyHostToDevice)); }

  Bytes download() {
    Bytes bytes(host_.size());
    must(cudaMemcpy(bytes.data(), at(true), bytes.size(), cudaMemcpyDeviceToHost));
    return bytes;
  }

  // Of the elements on the GPU, those that differ from the host's. A 16-bit one may be rounded twice.
  std::int64_t count_wrong() {
    const Bytes got = download();
    const double share = type_ == ElementType::bf16 ? 0x1p-7 : type_ == ElementType::f16 ? 0x1p-10 : 0;
    std::int64_t wrong = 0;
    dispatch_host_element(type_, [&]<class Stored>(Stored) {
      for (std::int64_t i = 0; i < std::ssize(got) / size_of(type_); ++i) {
        const double expected = load_element<Stored>(host_.data(), i);
        wrong += !(std::abs(load_element<Stored>(got.data(), i) - expected) <= share * std::abs(expected));
      }
    });
    return wrong;
  }

 private:
  ElementType type_;
  int skipped_;
  Bytes first_values_;
  Bytes host_;
  GpuMemory memory_;
};

struct Variation {
  bool is_fused = false;
  int offset = 0;   // of every tensor, in elements
  float scale = 1;  // of the values
};

class Trial {
 public:
  Trial(const Problem& problem, const Variation& variation, const cuda::Queue& queue)
      : problem_(problem), is_fused_(variation.is_fused), queue_(queue) {
    for (int t = 0; t <= (is_fused_ ? kBias : kResult); ++t) {
      const std::int64_t elements = t == kBias ? 2 * problem.filters : span_of(problem, std::min(t, kResult));
      buffers_.emplace_back(problem.type, elements, t, variation.offset, variation.scale);
    }
  }

  Buffer& output() { return buffers_[problem_.output()]; }
  void compute_on_cpu() { run_on_cpu(problem_, operands(false)); }

  // The workspace is as small and as badly aligned as it may be, and full of NaN.
  void prepare(const Choice& choice) {
    choice_ = choice;
    output().upload();
    workspace_ = allocate(choice.workspace + 1);
    must(cudaMemset(workspace_.get(), 0xff, choice.workspace + 1));
  }

  Status launch() {
    return launch_method(choice_, problem_, operands(true), static_cast<std::byte*>(workspace_.get()) + 1,
                         queue_);
  }

 private:
  static constexpr int kPrior = kTensors;
  static constexpr int kBias = kTensors + 1;

  Operands operands(bool on_gpu) {
    Operands operands{{buffers_[0].at(on_gpu), buffers_[1].at(on_gpu), buffers_[2].at(on_gpu)},
                      output().at(on_gpu)};
    operands.prior = {is_fused_ ? buffers_[kPrior].at(on_gpu) : operands.output,
                      problem_.strides[problem_.output()]};
    if (is_fused_) operands.bias = {buffers_[kBias].at(on_gpu), {0, 2}};
    operands.relu = is_fused_;
    return operands;
  }

  const Problem& problem_;
  bool is_fused_;
  cuda::Queue queue_;
  std::vector<Buffer> buffers_;
  Choice choice_;
  GpuMemory workspace_;
};

std::vector<Choice> choices_for(const Problem& problem, const DeviceFacts& facts) {
  std::vector<Choice> choices{choose(problem, facts)};
  while (choices.back().method + 1 < methods().size())
    choices.push_back(choose(problem, facts, kAnyWorkspace, choices.back().method + 1));
  return choices;
}

// Takes one case in `step`, and returns the methods that ran.
std::set<std::size_t> check_methods(std::size_t step) {
  const cuda::Device device = open_gpu();
  const std::vector<Problem> cases = convolution_cases();
  std::set<std::size_t> used;
  for (std::size_t number = 0; number < cases.size(); number += step) {
    const Problem& problem = cases[number];
    const Variation variation{problem.direction == Direction::forward && number % 5 < 2, number % 7 == 3};
    Trial trial(problem, variation, {device, nullptr});
    trial.compute_on_cpu();
    for (const Choice& choice : choices_for(problem, device.facts)) {
      INFO(methods()[choice.method].name << ": " << to_text(problem) << "; fused " << variation.is_fused
                                         << ", offset " << variation.offset);
      trial.prepare(choice);
      const Status status = trial.launch();
      if (status.source() == Status::Source::declined && variation.offset != 0) continue;
      CHECK(status.message() == "");
      CHECK(trial.output().count_wrong() == 0);
      used.insert(choice.method);
    }
  }
  return used;
}

TEST_CASE("Every convolution method that takes a problem computes it", "[convolution]") {
  const std::set<std::size_t> used = check_methods(1);
  if (open_gpu().facts.tensor_cores == TensorCores::hopper) CHECK(used.size() == methods().size());
}

TEST_CASE("Convolution methods on fewer problems", "[.][sanitize][convolution-sanitize]") {
  check_methods(5);
}

TEST_CASE("A convolution replayed in a graph gives the same bits", "[convolution]") {
  const cuda::Device device = open_gpu();
  cudaStream_t stream = nullptr;
  must(cudaStreamCreate(&stream));
  for (const Problem& problem : convolution_cases()) {
    // Thirds round, so the order of a sum shows.
    Trial trial(problem, {.scale = 1 / 3.0F}, {device, stream});
    for (const Choice& choice : choices_for(problem, device.facts)) {
      INFO(methods()[choice.method].name << ": " << to_text(problem));
      trial.prepare(choice);
      REQUIRE(trial.launch().ok());
      const Bytes first = trial.output().download();
      trial.output().upload();
      replay(stream, [&] { CHECK(trial.launch().ok()); });
      const bool repeats = trial.output().download() == first;
      CHECK(repeats);
    }
  }
  must(cudaStreamDestroy(stream));
}

TEST_CASE("Bias gradients and im2col on the GPU equal the CPU's",
          "[convolution][sanitize][convolution-sanitize]") {
  cuda::Device device = open_gpu();
  const int most_cluster_blocks = device.facts.max_cluster_blocks;
  int number = 0;
  for (Problem problem : convolution_cases()) {
    if (problem.direction != Direction::forward) continue;
    INFO(to_text(problem));
    const int offset = ++number % 7 == 0;
    Buffer image(problem.type, span_of(problem, kImage), 0, offset);
    const std::int64_t lines = problem.shape(kFilter).elements() / problem.filters * problem.groups;
    Buffer columns(problem.type, lines * problem.shape(kResult).elements() / problem.filters, 1, offset);
    write_columns_on_cpu(problem, image.at(false), columns.at(false));
    CHECK(write_columns_on_gpu(problem, image.at(true), columns.at(true), {device, nullptr}).ok());
    CHECK(columns.count_wrong() == 0);

    if (number % 3 == 0) problem.batch *= 40;  // enough for a cluster
    device.facts.max_cluster_blocks = number % 5 == 0 ? 1 : most_cluster_blocks;
    const BiasGradient gradient{
        problem.type, problem.shape(kResult), problem.strides[kResult], 2, problem.alpha, problem.beta};
    Buffer dy(problem.type, span_of(problem, kResult), 0, offset);
    Buffer db(problem.type, 2 * problem.filters - 1, 1, offset);
    run_on_cpu(gradient, dy.at(false), db.at(false));
    CHECK(run_on_gpu(gradient, dy.at(true), db.at(true), {device, nullptr}).ok());
    CHECK(db.count_wrong() == 0);
  }
}

}  // namespace
}  // namespace dnnshim::test
