#include "ops/convolution/gpu.h"

#include <cstdint>

#include "core/tensor_argument.h"
#include "cuda/scratch.h"

namespace dnnshim::convolution {

#define DNNSHIM_METHOD(name, ...)                                            \
  namespace name {                                                           \
  Status launch(const Problem&, const Operands&, void*, const cuda::Queue&); \
  }
#include "ops/convolution/methods.def"
#undef DNNSHIM_METHOD

Status launch_method(const Choice& choice, const Problem& problem, const Operands& operands, void* workspace,
                     const cuda::Queue& queue) {
  static constexpr Status (*kLaunches[])(const Problem&, const Operands&, void*, const cuda::Queue&) = {
#define DNNSHIM_METHOD(name, ...) name::launch,
#include "ops/convolution/methods.def"
#undef DNNSHIM_METHOD
  };
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(workspace) % kWorkspaceAlignment;
  void* aligned = choice.workspace == 0 ? nullptr : static_cast<std::byte*>(workspace) + skipped;
  return kLaunches[choice.method](problem, operands, aligned, queue);
}

Status run_on_gpu(Choice choice, const Problem& problem, const Operands& operands, void* workspace,
                  const cuda::Queue& queue) {
  const auto& [x, w, y] = operands.tensors;
  DNNSHIM_TRY(require_aligned({x, w, y}, problem.type));
  DNNSHIM_TRY(require_aligned({operands.output, operands.prior.data}, problem.output_type()));
  DNNSHIM_TRY(require_aligned({operands.bias.data}, problem.bias_type()));
  std::optional<cuda::Scratch> borrowed;
  if (choice.may_borrow) {
    const Choice better = choose(problem, queue.device.facts, kModestWorkspace);
    if (better.workspace > 0 &&
        borrowed.emplace(better.workspace, queue.device, queue.stream).data() != nullptr) {
      choice = better;
      workspace = borrowed->data();
    }
  }
  const std::size_t room = choice.workspace;
  for (;;) {
    Status status = launch_method(choice, problem, operands, workspace, queue);
    if (status.source() != Status::Source::declined || choice.method + 1 == methods().size()) return status;
    choice = choose(problem, queue.device.facts, room, choice.method + 1);
  }
}

}  // namespace dnnshim::convolution
