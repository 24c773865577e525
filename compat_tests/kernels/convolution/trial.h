#pragma once

#include <cmath>

#include "core/host_element.h"
#include "kernels/convolution/cases.h"
#include "kernels/gpu.h"
#include "ops/convolution/cpu.h"
#include "ops/convolution/gpu.h"

namespace dnnshim::test {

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

  // Counts the elements on the GPU that differ from the host's. A 16-bit one may be rounded twice.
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
  Trial(const convolution::Problem& problem, const Variation& variation, const cuda::Queue& queue)
      : problem_(problem), is_fused_(variation.is_fused), queue_(queue) {
    for (int t = 0; t <= (is_fused_ ? kBias : convolution::kResult); ++t) {
      const std::int64_t elements =
          t == kBias ? 2 * problem.filters : span_of(problem, std::min(t, convolution::kResult));
      buffers_.emplace_back(problem.type, elements, t, variation.offset, variation.scale);
    }
  }

  Buffer& output() { return buffers_[problem_.output()]; }
  void compute_on_cpu() { run_on_cpu(problem_, operands(false)); }

  // The workspace is as small and as badly aligned as it may be, and full of NaN.
  void prepare(const convolution::Choice& choice) {
    choice_ = choice;
    output().upload();
    workspace_ = allocate(choice.workspace + 1);
    must(cudaMemset(workspace_.get(), 0xff, choice.workspace + 1));
  }

  Status launch() {
    return launch_method(choice_, problem_, operands(true), static_cast<std::byte*>(workspace_.get()) + 1,
                         queue_);
  }

  convolution::Operands operands(bool on_gpu) {
    convolution::Operands operands{{buffers_[0].at(on_gpu), buffers_[1].at(on_gpu), buffers_[2].at(on_gpu)},
                                   output().at(on_gpu)};
    operands.prior = {is_fused_ ? buffers_[kPrior].at(on_gpu) : operands.output,
                      problem_.strides[problem_.output()]};
    if (is_fused_) operands.bias = {buffers_[kBias].at(on_gpu), {0, 2}};
    operands.relu = is_fused_;
    return operands;
  }

 private:
  static constexpr int kPrior = convolution::kTensors;
  static constexpr int kBias = convolution::kTensors + 1;

  const convolution::Problem& problem_;
  bool is_fused_;
  cuda::Queue queue_;
  std::vector<Buffer> buffers_;
  convolution::Choice choice_;
  GpuMemory workspace_;
};

}  // namespace dnnshim::test
