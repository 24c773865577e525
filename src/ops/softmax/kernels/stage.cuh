#pragma once

#include "ops/softmax/kernels/tensors.cuh"

namespace dnnshim::softmax {

// One thread's strand of the inputs, held in slots of shared memory that no other thread touches. It works
// like registers that can be indexed: nearly twice as many, with loads in flight that tie up none.
// What does not fit is streamed: read once for the statistics, and again for the results.
template <class Op, int kVectorElements, bool kHasStream, class StrandType>
class Stage {
  using T = typename Op::Element;
  using Real = RealFor<T>;
  static constexpr int kInputs = Op::kInputs;

 public:
  static constexpr int kVector = kVectorElements;
  static constexpr bool kStreams = kHasStream;

  // Starts the loads. The last slot takes the last vector, so that only whole ones are ever streamed.
  __device__ __forceinline__ Stage(const Call<Real>& call, const Plan& plan, const StrandType& strand)
      : call_(call),
        plan_(plan),
        strand_(strand),
        start_(Pointers<Op>::at(call, strand.start)),
        slots_(cuda::dynamic_shared<T>() + threadIdx.x * kVector),
        slot_step_(plan.threads * kVector),
        input_step_(plan.items * slot_step_),
        held_(kStreams ? min(strand.count, plan.items) : strand.count) {
    if (held_ == 0) return;
    if (strand.first == kWhole) copy(0, 0);
#pragma unroll 4
    for (int slot = 1; slot < held_ - 1; ++slot) copy(slot, slot);
    if (held_ > 1 && strand.last == kWhole) copy(held_ - 1, strand.count - 1);
    if (strand.first != kWhole) copy_partial(0, 0, strand.first);
    if (held_ > 1 && strand.last != kWhole) copy_partial(held_ - 1, strand.count - 1, strand.last);
  }

  // The shared memory after the block's slots.
  __device__ Real* scratch() const {
    return reinterpret_cast<Real*>(cuda::dynamic_shared<T>() + kInputs * input_step_);
  }

  __device__ T* first_output() const { return start_.output; }
  __device__ void wait() const { cuda::wait_for_copies(); }
  __device__ Pack<T, kVector> held(int input, int slot) const {
    return cuda::load<kVector>(address(input, slot));
  }
  __device__ void replace(int slot, const Pack<T, kVector>& pack) const {
    cuda::store(address(0, slot), pack);
  }

  template <class Visit>
  __device__ __forceinline__ void for_held(Visit visit) const {
#pragma unroll 2
    for (int slot = 0; slot < held_; ++slot) visit(slot);
  }

  // Hands over batches of values, padded at the end.
  template <class Visit>
  __device__ __forceinline__ void for_streamed(Visit visit) const {
    if (kStreams && strand_.count > held_) {
#pragma unroll 1
      for (int first = held_ - 1; first < strand_.count - 1; first += kBatch) {
        Pack<T, kVector> packs[kBatch][kInputs];
        load_batch(first, packs);
        Real values[kInputs][kBatch * kVector];
#pragma unroll
        for (int b = 0; b < kBatch; ++b) {
#pragma unroll
          for (int input = 0; input < kInputs; ++input) {
            cuda::widen(packs[b][input], values[input] + b * kVector);
            // int8 has no -inf to pad a pack with.
            if (sizeof(T) == 1 && first + b >= strand_.count - 1) values[input][b] = Op::kPadding;
          }
        }
        visit(values);
      }
    }
  }

  // Stores what finish(values, held) leaves in values[0].
  template <class Finish>
  __device__ __forceinline__ void emit(Finish finish) const {
    if (kStreams && strand_.count > held_) {
      // Last read first, since that part is the likeliest to be in the L2 cache still.
#pragma unroll 1
      for (int first = held_ - 1 + (strand_.count - held_ - 1) / kBatch * kBatch; first >= held_ - 1;
           first -= kBatch) {
        Pack<T, kVector> packs[kBatch][kInputs];
        load_batch(first, packs);
#pragma unroll
        for (int b = 0; b < kBatch; ++b) {
          if (first + b < strand_.count - 1) emit_vector(finish, packs[b], false, first + b, strand_.middle);
        }
      }
    }
#pragma unroll 1
    for (int slot = 0; slot < held_; ++slot) {
      Pack<T, kVector> packs[kInputs];
#pragma unroll
      for (int input = 0; input < kInputs; ++input) packs[input] = held(input, slot);
      const bool last = slot == held_ - 1;
      const Mask mask = last ? strand_.last : slot == 0 ? strand_.first : strand_.middle;
      emit_vector(finish, packs, true, kStreams && last ? strand_.count - 1 : slot, mask);
    }
  }

 private:
  static constexpr Mask kWhole = whole_mask(kVector);
  static constexpr int kBatch = kVector == 1 ? 4 : 4 / kInputs;

  __device__ Pointers<Op> vector_at(int index) const { return start_ + strand_.from_start(plan_, index); }
  __device__ T* address(int input, int slot) const {
    return slots_ + input * input_step_ + slot * slot_step_;
  }

  __device__ __forceinline__ void copy(int slot, int index) const {
    const Pointers<Op> at = vector_at(index);
#pragma unroll
    for (int input = 0; input < kInputs; ++input) {
      cuda::copy_to_shared<kVector>(address(input, slot), at.input[input]);
    }
  }

  __device__ __forceinline__ void copy_partial(int slot, int index, Mask mask) const {
    const Pointers<Op> at = vector_at(index);
    Pack<T, kVector> packs[kInputs];
#pragma unroll
    for (int input = 0; input < kInputs; ++input) {
      packs[input] = cuda::load_masked(at.input[input], mask, cuda::filled<T, kVector>(Op::kPadding));
    }
#pragma unroll
    for (int input = 0; input < kInputs; ++input) cuda::store(address(input, slot), packs[input]);
  }

  __device__ __forceinline__ void load_batch(int first, Pack<T, kVector> (&packs)[kBatch][kInputs]) const {
#pragma unroll
    for (int b = 0; b < kBatch; ++b) {
      const Pointers<Op> at = vector_at(first + b);
#pragma unroll
      for (int input = 0; input < kInputs; ++input) {
        packs[b][input] = cuda::filled<T, kVector>(Op::kPadding);
        if (first + b < strand_.count - 1) packs[b][input] = cuda::load<kVector>(at.input[input]);
      }
    }
  }

  template <class Finish>
  __device__ __forceinline__ void emit_vector(Finish& finish, const Pack<T, kVector> (&packs)[kInputs],
                                              bool was_held, int index, Mask mask) const {
    Real values[kInputs][kVector];
#pragma unroll
    for (int input = 0; input < kInputs; ++input) cuda::widen(packs[input], values[input]);
    finish(values, was_held);
    T* output = vector_at(index).output;
    if (call_.blends) blend<kVector>(call_, output, mask, values[0]);
    cuda::store_masked(output, mask, cuda::narrow<T, kVector>(values[0]));
  }

  const Call<Real>& call_;
  const Plan& plan_;
  const StrandType& strand_;
  Pointers<Op> start_;
  T* slots_;
  int slot_step_;
  int input_step_;
  int held_;
};

}  // namespace dnnshim::softmax
