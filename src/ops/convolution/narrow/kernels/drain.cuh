#pragma once

#include "ops/convolution/epilogue.cuh"
#include "ops/convolution/narrow/walk.h"

// Writes a block's sums from shared memory to the target.
namespace dnnshim::convolution::narrow {

struct Target {
  void* data;
  View prior;
  Epilogue epilogue;
};

template <class T>
__device__ __forceinline__ void drain_vectors(const StencilPlan& plan, const Target& target,
                                              const Corner& corner, const float* sums, Walk walk) {
  const Drain& drain = plan.drain;
  const Epilogue& epilogue = target.epilogue;
  T* output = static_cast<T*>(target.data) + walk.start(drain.view, corner.image);
  const int output_step = walk_step(drain, drain.view);
  sums += walk.sum;
  float values[kStoreLength];
  if (epilogue.only_scales()) {
#pragma unroll 2
    for (int done = 0; done < walk.length; done += drain.walk, output += output_step, sums += walk.sum_step) {
      cuda::widen(cuda::load<kStoreLength>(sums), values);
#pragma unroll
      for (float& value : values) value *= epilogue.alpha.as<float>();
      cuda::store_whole(output, cuda::narrow<T, kStoreLength>(values));
    }
    return;
  }

  std::int64_t prior = walk.start(target.prior, corner.image);
#pragma unroll 1
  for (int done = 0; done < walk.length; done += drain.walk, output += output_step, sums += walk.sum_step) {
    float priors[kStoreLength] = {};
    if (epilogue.prior != nullptr) {
      cuda::widen(cuda::load<kStoreLength>(static_cast<const T*>(epilogue.prior) + prior), priors);
    }
    cuda::widen(cuda::load<kStoreLength>(sums), values);
#pragma unroll
    for (int k = 0; k < kStoreLength; ++k) {
      const float bias = epilogue.bias_of<T>(walk.channel + (drain.channels_inside ? k : done));
      values[k] = epilogue.combine(values[k], priors[k], bias);
    }
    cuda::store_whole(output, cuda::narrow<T, kStoreLength>(values));
    prior += walk_step(drain, target.prior);
  }
}

template <class T>
__device__ __forceinline__ void drain_elements(const StencilPlan& plan, const Target& target,
                                               const Corner& corner, const float* sums, Walk walk) {
  const Drain& drain = plan.drain;
  const Epilogue& epilogue = target.epilogue;
  T* output = static_cast<T*>(target.data) + walk.start(drain.view, corner.image);
  const int output_step = walk_step(drain, drain.view);
  const int step = term_step(plan);
  sums += walk.sum;
  const auto scale_each = [&](auto most_terms) {
#pragma unroll 2
    for (int done = 0; done < walk.length; done += drain.walk, output += output_step, sums += walk.sum_step) {
      float sum = 0;
#pragma unroll
      for (int term = 0; term < most_terms; ++term)
        sum += most_terms == 1 || term < walk.terms ? sums[term * step] : 0;
      *output = static_cast<T>(epilogue.alpha.as<float>() * sum);
    }
  };
  if (epilogue.only_scales() && !plan.stencil.folds) return scale_each(std::integral_constant<int, 1>{});
  if (epilogue.only_scales() && walk.terms <= 4) return scale_each(std::integral_constant<int, 4>{});

  std::int64_t prior = walk.start(target.prior, corner.image);
#pragma unroll 1
  for (int done = 0; done < walk.length; done += drain.walk, output += output_step, sums += walk.sum_step) {
    float sum = 0;
#pragma unroll 1
    for (int term = 0; term < walk.terms; ++term) sum += sums[term * step];
    *output = epilogue.finish<T>(sum, prior, walk.channel + (drain.channels_inside ? 0 : done));
    prior += walk_step(drain, target.prior);
  }
}

template <class T>
__device__ __forceinline__ void drain_sums(const StencilPlan& plan, const Target& target,
                                           const Corner& corner, int channels, const float* sums) {
  const Drain& drain = plan.drain;
#pragma unroll 1
  for (int item = threadIdx.x; item < drain.items(); item += blockDim.x) {
    if (drain.stores_vectors) {
      drain_vectors<T>(plan, target, corner, sums, find_walk<kStoreLength>(plan, corner, channels, item));
    } else {
      drain_elements<T>(plan, target, corner, sums, find_walk<1>(plan, corner, channels, item));
    }
  }
}

}  // namespace dnnshim::convolution::narrow
