#pragma once

#include "cuda/pack.cuh"
#include "graph/plain/chain.h"
#include "graph/plain/lanes.cuh"

namespace dnnshim::graph::plain {

// A thread reads only what it put in shared memory itself, so there are no barriers.
class ChainThread {
  using Kind = Chain::Kind;
  using Values = Lanes<float, Chain::kPassUnits * Chain::kUnit>;
  using Place = std::array<unsigned, Chain::kRank>;

 public:
  __device__ __forceinline__ explicit ChainThread(const Chain& chain) : chain_(chain) {}

  __device__ __forceinline__ void run() const {
    load_sources();
#pragma unroll 1
    for (int first = 0; first < Chain::kUnits && unit(first) < chain_.units; first += Chain::kPassUnits) {
      Values last{};
#pragma unroll 1
      for (int i = 0; i < chain_.instruction_count; ++i) {
        const Chain::Instruction& instruction = chain_.instructions[i];
        Values b = last;
        if (instruction.is_binary) read(instruction.b, first, b);
        read(instruction.x, first, last);
        last = rounded_lanes(instruction.rounding, evaluate_lanes(instruction.formula, last, b, last));
        if (instruction.saved.kind == Kind::f32) save(instruction.saved, first, last);
      }
      with_type(chain_.output.kind, [&]<class T>(T) { store<T>(first, last); });
    }
  }

 private:
  template <class Use>
  static __device__ __forceinline__ void with_type(Kind kind, Use use) {
    kind == Kind::bf16 ? use(__nv_bfloat16{}) : kind == Kind::f16 ? use(__half{}) : use(float{});
  }

  static __device__ int unit(int u) {
    return static_cast<int>((blockIdx.x * Chain::kUnits + u) * Chain::kThreads + threadIdx.x);
  }

  template <class T>
  static __device__ T* vector_in(int row) {
    return reinterpret_cast<T*>(cuda::dynamic_shared<uint4>() + row * Chain::kThreads + threadIdx.x);
  }

  // A vector. Without L1, one that all blocks read would queue at a single slice of L2.
  template <class T>
  static __device__ __forceinline__ void copy(T* shared, const T* global, [[maybe_unused]] bool through_l1) {
#if __CUDA_ARCH__ >= 800
    if (through_l1) {
      asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(
                       static_cast<unsigned>(__cvta_generic_to_shared(shared))),
                   "l"(global));
      return;
    }
#endif
    cuda::copy_to_shared<cuda::kElementsPerVector<T>>(shared, global);
  }

  // Calls visit(row, element) with each vector of a unit.
  template <class T, class Visit>
  static __device__ __forceinline__ void for_each_vector(int u, Visit visit) {
    constexpr int kVectors = Chain::kUnit / cuda::kElementsPerVector<T>;
#pragma unroll
    for (int v = 0; v < kVectors; ++v) visit(u * kVectors + v, v * cuda::kElementsPerVector<T>);
  }

  // Units past the end repeat the last.
  __device__ __forceinline__ Place place_of(int u) const {
    Place place{};
    int rest = ::min(unit(u), chain_.units - 1);
#pragma unroll
    for (int d = 0; d < Chain::kRank; ++d) {
      place[d] = rest;
      if (d + 1 == Chain::kRank || d + 1 == chain_.rank) break;
      const auto [quotient, remainder] = chain_.sizes[d].divmod(rest);
      place[d] = remainder;
      rest = quotient;
    }
    return place;
  }

  template <class T>
  static __device__ __forceinline__ T* address_in(const Chain::Tensor& tensor, const Place& place) {
    char* address = tensor.data;
#pragma unroll
    for (int d = 0; d < Chain::kRank; ++d)
      address += std::uint64_t{place[d]} * static_cast<unsigned>(tensor.strides[d]);
    return reinterpret_cast<T*>(address);
  }

  __device__ __forceinline__ void load_sources() const {
    Place places[Chain::kUnits];
#pragma unroll
    for (int u = 0; u < Chain::kUnits; ++u) places[u] = place_of(u);
#pragma unroll 1
    for (int s = 0; s < chain_.source_count; ++s) {
      const Chain::Tensor& source = chain_.sources[s];
      if (source.kind == Kind::uniform) continue;
      with_type(source.kind == Kind::f32 ? Kind::f32 : Kind::f16, [&]<class T>(T) {
#pragma unroll
        for (int u = 0; u < Chain::kUnits; ++u) {
          const T* const first = address_in<T>(source, places[u]);
          for_each_vector<T>(u, [&](int row, int k) {
            copy(vector_in<T>(source.row + row), first + k, source.is_read_again);
          });
        }
      });
    }
#pragma unroll 1
    for (int s = 0; s < chain_.source_count; ++s) {
      const Chain::Tensor& source = chain_.sources[s];
      if (source.kind != Kind::uniform) continue;
      auto values = cuda::filled<float, Chain::kUnits>(source.scalar);
      const auto load = [&]<class T>(T) {
#pragma unroll
        for (int u = 0; u < Chain::kUnits; ++u)
          values.unit[u] = static_cast<float>(*address_in<T>(source, places[u]));
      };
      if (source.data != nullptr)
        with_type(source.type == CUDNN_DATA_FLOAT  ? Kind::f32
                  : source.type == CUDNN_DATA_HALF ? Kind::f16
                                                   : Kind::bf16,
                  load);
      cuda::store(vector_in<float>(source.row), values);
    }
    cuda::wait_for_copies();
  }

  // Leaves the values as they are for Kind::last.
  static __device__ __forceinline__ void read(const Chain::Register& from, int first, Values& values) {
    if (from.kind == Kind::last) return;
    if (from.kind == Kind::uniform) {
      const auto units = cuda::load<Chain::kPassUnits>(vector_in<float>(from.row) + first);
      values = Values::from([&](int lane) { return units.unit[lane / Chain::kUnit]; });
      return;
    }
    with_type(from.kind, [&]<class T>(T) {
#pragma unroll
      for (int u = 0; u < Chain::kPassUnits; ++u) {
        for_each_vector<T>(first + u, [&](int row, int k) {
          cuda::widen(cuda::load<cuda::kElementsPerVector<T>>(vector_in<T>(from.row + row)),
                      values.at + u * Chain::kUnit + k);
        });
      }
    });
  }

  static __device__ __forceinline__ void save(const Chain::Register& to, int first, const Values& values) {
#pragma unroll
    for (int u = 0; u < Chain::kPassUnits; ++u) {
      for_each_vector<float>(first + u, [&](int row, int k) {
        cuda::store(vector_in<float>(to.row + row), cuda::narrow<float, 4>(values.at + u * Chain::kUnit + k));
      });
    }
  }

  template <class T>
  __device__ __forceinline__ void store(int first, const Values& values) const {
#pragma unroll
    for (int u = 0; u < Chain::kPassUnits; ++u) {
      if (unit(first + u) >= chain_.units) return;
      T* const target = address_in<T>(chain_.output, place_of(first + u));
      for_each_vector<T>(0, [&](int, int k) {
        cuda::store_whole(target + k,
                          cuda::narrow<T, cuda::kElementsPerVector<T>>(values.at + u * Chain::kUnit + k));
      });
    }
  }

  const Chain& chain_;
};

template <int kThreads = Chain::kThreads>
__global__ void __launch_bounds__(kThreads, 6) chain_kernel(const __grid_constant__ Chain chain) {
  ChainThread(chain).run();
}

}  // namespace dnnshim::graph::plain
