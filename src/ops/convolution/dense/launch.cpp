#include "ops/convolution/dense/launch.h"

#include "ops/convolution/dense/kernels/gather.h"
#include "ops/convolution/dense/kernels/work.h"
#include "ops/convolution/dense/schedule.h"
#include "ops/convolution/dense/tiling.h"
#include "ops/convolution/partial_gradients.h"

namespace dnnshim::convolution::dense {
namespace {

constexpr bool is_built([[maybe_unused]] Mainloop mainloop) {
#if defined(DNNSHIM_LACKS_CUTLASS)
  return false;
#elif defined(DNNSHIM_HAS_HOPPER)
  return true;
#else
  return mainloop == Mainloop::ampere;
#endif
}

template <ElementType kType, std::size_t kIndex = 0>
Status multiply_with(const Tile& tile, const Product& product, const cuda::Queue& queue) {
  if constexpr (kIndex == kTiles.size()) {
    return cuda::launch_status(cudaErrorInvalidDeviceFunction);
  } else {
    constexpr Tile kTile = kTiles[kIndex];
    if constexpr (is_compiled(kTile, kType) && is_built(kTile.mainloop)) {
      if (tile == kTile) return multiply<kTile, kType>(product, queue);
    }
    return multiply_with<kType, kIndex + 1>(tile, product, queue);
  }
}

class Gpu final : public Machine {
 public:
  Gpu(const Problem& problem, const Plan& plan, const Operands& operands, const cuda::Queue& queue)
      : problem_(problem), plan_(plan), operands_(operands), queue_(queue) {}

  Status gather(const Gather& job) override { return launch_gather(job, queue_); }

  Status multiply(const Product& product) override {
    const Tile tile = choose_tile(product, queue_.device.facts);
    if (product.type == ElementType::f16) return multiply_with<ElementType::f16>(tile, product, queue_);
    if (product.type == ElementType::bf16) return multiply_with<ElementType::bf16>(tile, product, queue_);
    return multiply_with<ElementType::f32>(tile, product, queue_);
  }

  Status add_partials(const float* sums, std::int64_t part_stride, const Strides& strides) override {
    return add_partial_gradients(problem_, operands_, {sums, plan_.splits, part_stride, strides}, queue_);
  }

 private:
  const Problem& problem_;
  const Plan& plan_;
  const Operands& operands_;
  const cuda::Queue& queue_;
};

}  // namespace

Status launch(const Problem& problem, const Operands& operands, void* workspace, const cuda::Queue& queue) {
  const std::optional<Plan> plan = make_plan(problem, queue.device.facts);
  return plan ? launch(problem, *plan, operands, workspace, queue) : not_supported("no matrix product fits");
}

Status launch(const Problem& problem, const Plan& plan, const Operands& operands, void* workspace,
              const cuda::Queue& queue) {
  Gpu gpu(problem, plan, operands, queue);
  return schedule(problem, plan, operands, workspace, gpu);
}

}  // namespace dnnshim::convolution::dense
