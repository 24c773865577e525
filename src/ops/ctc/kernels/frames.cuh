#pragma once

#include "cuda/reduce.cuh"
#include "ops/ctc/kernels/params.cuh"

// A block takes one frame of one sequence at a time.
namespace dnnshim::ctc {

// A thread's classes of a frame, in batches whose loads are in flight together. The first batch stays in
// registers, and most frames have no other. kLargestBatch needs a class stride of 1 and a full block: with
// offsets that are not constants it would take 245 registers.
template <class T, int kBatch>
class Classes {
 public:
  __device__ __forceinline__ Classes(const Problem& problem, const T* x) : problem_(problem), x_(x) {
    load(threadIdx.x, kept_);
  }

  // Past the last class the value is -inf.
  template <class Visit>
  __device__ __forceinline__ void for_each(Visit visit) const {
    for_each_batch([&](std::int64_t, const auto& values) {
#pragma unroll
      for (const T value : values) visit(value);
    });
  }

  template <class Change>
  __device__ __forceinline__ void write(T* dx, Change change) const {
    for_each_batch([&]<int kCount>(std::int64_t first, const T(&values)[kCount]) {
      for_each_place<kCount>(dx, problem_.dx.element, first,
                             [&](int k, T& place) { place = change(values[k]); });
    });
  }

 private:
  static constexpr bool kIsDense = kBatch == kLargestBatch;

  static __device__ int threads() { return kIsDense ? kMostFrameThreads : static_cast<int>(blockDim.x); }

  template <int kCount, class Element, class Visit>
  __device__ __forceinline__ void for_each_place(Element* frame, std::int64_t stride, std::int64_t first,
                                                 Visit visit) const {
    if (kIsDense) stride = 1;
    const auto left = static_cast<int>(problem_.classes - first);
    frame += first * stride;
#pragma unroll
    for (int k = 0; k < kCount; ++k) {
      if (k * threads() < left) visit(k, frame[k * threads() * stride]);
    }
  }

  template <int kCount>
  __device__ __forceinline__ void load(std::int64_t first, T (&values)[kCount]) const {
#pragma unroll
    for (T& value : values) value = -cuda::kInfinity<T>;
    for_each_place<kCount>(x_, problem_.x.element, first, [&](int k, T value) { values[k] = value; });
  }

  template <class Visit>
  __device__ __forceinline__ void for_each_batch(Visit visit) const {
    visit(std::int64_t{threadIdx.x}, kept_);
#pragma unroll 1
    for (std::int64_t first = threadIdx.x + kBatch * threads(); first < problem_.classes;
         first += kLeastBatch * threads()) {
      T values[kLeastBatch];
      load(first, values);
      visit(first, values);
    }
  }

  const Problem& problem_;
  const T* x_;
  T kept_[kBatch];
};

template <class T>
__device__ void fill_frame(const Problem& problem, T* dx, T value) {
  for (std::int64_t c = threadIdx.x; c < problem.classes; c += blockDim.x) dx[c * problem.dx.element] = value;
}

// Also starts the gradient with the probabilities, while the frame is in registers.
template <class T, int kBatch>
__global__ void __launch_bounds__(kMostFrameThreads, 16 / sizeof(T)) emission_kernel(const Params p) {
  __shared__ T of_warp[2][kMostFrameThreads / kWarpThreads];
  const Problem& problem = p.problem;
  for (std::int64_t row = blockIdx.x; row < std::int64_t{problem.batch} * problem.frames; row += gridDim.x) {
    const std::int64_t n = row / problem.frames;
    const std::int64_t t = row % problem.frames;
    const Sequence sequence = p.workspace.sequences[n];
    const bool writes = p.operands.dx != nullptr &&
                        !(sequence.kind == Sequence::Kind::impossible && problem.skips_impossible);
    T* const dx = writes ? static_cast<T*>(p.operands.dx) + problem.dx.row(t, n) : nullptr;
    if (t >= sequence.frames) {
      if (writes) fill_frame<T>(problem, dx, sequence.kind == Sequence::Kind::invalid ? NAN : 0);
      continue;
    }
    const T* x = static_cast<const T*>(p.operands.x) + problem.x.row(t, n);
    const Classes<T, kBatch> classes(problem, x);
    T largest = -cuda::kInfinity<T>;
    T sum = 0;
    if (problem.takes_logits) {
      classes.for_each([&](T value) { largest = cuda::Max{}(largest, value); });
      largest = cuda::reduce_block(largest, cuda::Max{}, of_warp[0]);
      classes.for_each([&](T value) { sum += std::exp(value - largest); });
      sum = cuda::reduce_block(sum, cuda::Add{}, of_warp[1]);
    }
    const T log_sum = std::log(sum);
    for (std::int64_t k = threadIdx.x; k <= sequence.length; k += blockDim.x) {
      const T value = x[(k == 0 ? 0 : p.labels_of(n)[k - 1].value) * problem.x.element];
      p.workspace.emissions[row * (p.plan.labels + 1) + k] =
          problem.takes_logits ? static_cast<double>(value) - largest - log_sum : std::log(value);
    }
    if (!writes) continue;
    __syncthreads();  // dx may be x
    const T scale = 1 / sum;
    classes.write(dx,
                  [&](T value) { return problem.takes_logits ? std::exp(value - largest) * scale : value; });
  }
}

// Takes from each class's probability, which is in dx, the share of all paths that emit it in this frame.
template <class T>
__device__ void subtract_posteriors(const Params& p, std::int64_t n, std::int64_t row, T* dx, T* of_warp) {
  const int length = p.workspace.sequences[n].length;
  const Label* labels = p.labels_of(n);
  const double total = p.workspace.log_likelihoods[n];
  const auto posterior = [&](std::int64_t state) {
    const std::int64_t at = row * p.plan.states + state;
    return std::exp(static_cast<T>(p.workspace.alpha[at] + p.workspace.beta[at] - total));
  };
  T blank = 0;
  for (std::int64_t u = threadIdx.x; u <= length; u += blockDim.x) {
    blank += posterior(2 * u);
    if (u == length || !labels[u].is_first) continue;
    T sum = posterior(2 * u + 1);
    for (int next = labels[u].next; next != 0; next = labels[next].next) sum += posterior(2 * next + 1);
    if (labels[u].value == 0) {
      blank += sum;
    } else {
      dx[labels[u].value * p.problem.dx.element] -= sum;
    }
  }
  blank = cuda::reduce_block(blank, cuda::Add{}, of_warp);
  if (threadIdx.x == 0) dx[0] -= blank;
}

template <class T>
__global__ void __launch_bounds__(kMostFrameThreads) gradient_kernel(const Params p) {
  __shared__ T of_warp[kMostFrameThreads / kWarpThreads];
  const Problem& problem = p.problem;
  for (std::int64_t row = blockIdx.x; row < std::int64_t{problem.batch} * problem.frames; row += gridDim.x) {
    const std::int64_t n = row / problem.frames;
    const std::int64_t t = row % problem.frames;
    if (t >= p.workspace.sequences[n].frames) continue;
    T* dx = static_cast<T*>(p.operands.dx) + problem.dx.row(t, n);
    if (!std::isfinite(p.workspace.log_likelihoods[n])) {
      fill_frame<T>(problem, dx, NAN);
      continue;
    }
    __syncthreads();
    subtract_posteriors(p, n, row, dx, of_warp);
  }
}

}  // namespace dnnshim::ctc
