#pragma once

#include "cuda/pack.cuh"

// Accesses of 16 bytes that tell L2 what to give up first, and copies that can be awaited in batches.
// Before sm_80 they are plain loads and stores.
namespace dnnshim::cuda {

class CachePolicy {
 public:
  __device__ __forceinline__ explicit CachePolicy([[maybe_unused]] bool evict_first) {
#if __CUDA_ARCH__ >= 800
    std::uint64_t first = 0;
    std::uint64_t normal = 0;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(first));
    asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(normal));
    bits_ = evict_first ? first : normal;
#endif
  }

  // A predicate, since the compiler would branch round each copy. Without kHinted the policy is left out.
  template <bool kHinted, class T>
  __device__ __forceinline__ void copy_to_shared_if(bool wanted, T* shared, const T* global) const {
#if __CUDA_ARCH__ >= 800
    const auto target = static_cast<unsigned>(__cvta_generic_to_shared(shared));
    if constexpr (kHinted) {
      asm volatile(
          "{ .reg .pred p; setp.ne.b32 p, %3, 0; @p cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, "
          "%2; }" ::"r"(target),
          "l"(global), "l"(bits_), "r"(int{wanted})
          : "memory");
    } else {
      asm volatile(
          "{ .reg .pred p; setp.ne.b32 p, %2, 0; @p cp.async.cg.shared.global [%0], [%1], 16; }" ::"r"(
              target),
          "l"(global), "r"(int{wanted})
          : "memory");
    }
#else
    if (wanted) copy_to_shared<kElementsPerVector<T> >(shared, global);
#endif
  }

  template <class T, int N>
  __device__ __forceinline__ void store(T* address, const Pack<T, N>& pack) const {
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof pack == 16) {
      const auto word = detail::same_bits<uint4>(pack);
      asm volatile("st.global.L2::cache_hint.v4.b32 [%0], {%1, %2, %3, %4}, %5;" ::"l"(address), "r"(word.x),
                   "r"(word.y), "r"(word.z), "r"(word.w), "l"(bits_)
                   : "memory");
    } else
#endif
    {
      store_whole(address, pack);
    }
  }

 private:
  std::uint64_t bits_ = 0;
};

__device__ __forceinline__ void prefetch(const void* global) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
}

__device__ __forceinline__ void end_copy_batch() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Makes this thread's copies visible to it, but for its latest kPending batches.
template <int kPending>
__device__ __forceinline__ void wait_for_copy_batches() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
#endif
}

}  // namespace dnnshim::cuda
