#include "forward/dropout_twin.h"

#include <map>
#include <optional>
#include <utility>

#include "core/fork_safe_mutex.h"
#include "forward/handle_twin.h"
#include "forward/real_function.h"

namespace dnnshim::forward {
namespace {

struct Seeding {
  unsigned long long seed;
  cudnnHandle_t real_handle;  // may have been destroyed since
  driver::Context context;
};

// Kept by address, so states that were freed and allocated again count as the same. A debt must therefore
// outlast a restore: the buffer may never have been seeded.
struct Buffer {
  bool is_lent = false;
  std::optional<Seeding> owed;
};

struct Registry {
  std::map<void*, Buffer> buffers;
  std::map<cudnnDropoutDescriptor_t, cudnnDropoutDescriptor_t> owners;
};

// Never destroyed: programs destroy their descriptors from exit handlers.
constinit Registry* the_registry = nullptr;

template <class Use>
auto with_registry(Use use) {
  const std::scoped_lock lock(fork_safe_mutex<Registry>());
  if (the_registry == nullptr) the_registry = new Registry;
  return use(*the_registry);
}

Status make_twin(cudnnDropoutStruct& descriptor) {
  if (descriptor.twin.object != nullptr) return {};
  DNNSHIM_TRY(DNNSHIM_REAL_FUNCTION(cudnnCreateDropoutDescriptor)(&descriptor.twin.object));
  with_registry([&](Registry& registry) { registry.owners[descriptor.twin.object] = &descriptor; });
  return {};
}

Status tell_twin(cudnnDropoutDescriptor_t twin, cudnnHandle_t real_handle, const DropoutDescriptor& values,
                 States use) {
  auto& tell = use == States::seeded ? DNNSHIM_REAL_FUNCTION(cudnnSetDropoutDescriptor)
                                     : DNNSHIM_REAL_FUNCTION(cudnnRestoreDropoutDescriptor);
  return tell(twin, real_handle, values.rate, values.states, values.state_bytes, values.seed);
}

// The program's order of streams knows nothing of this seeding, so it is waited for, unless it is captured.
Status seed_late(cudnnDropoutDescriptor_t twin, DropoutDescriptor values, const Seeding& seeding) {
  const driver::ContextScope context(seeding.context);
  const driver::OutsideCapture outside_capture;
  cudnnHandle_t owner = owner_of(seeding.real_handle);
  cudnnHandle_t real_handle = seeding.real_handle;
  if (owner == nullptr) DNNSHIM_TRY(DNNSHIM_REAL_FUNCTION(cudnnCreate)(&real_handle));
  values.seed = seeding.seed;
  Status status = tell_twin(twin, real_handle, values, States::seeded);

  cudaStream_t stream = owner != nullptr ? owner->stream : nullptr;
  const driver::Functions* gpu = seeding.context != nullptr ? driver::functions() : nullptr;
  if (int is_capturing = 0;
      gpu != nullptr && gpu->get_capture_status(stream, &is_capturing) == 0 && is_capturing == 0)
    gpu->wait_for_stream(stream);
  if (owner == nullptr) static_cast<void>(DNNSHIM_REAL_FUNCTION(cudnnDestroy)(real_handle));
  return status;
}

Status lend(cudnnDropoutDescriptor_t twin, const DropoutDescriptor& values) {
  if (values.states == nullptr) return {};
  const std::optional<Seeding> owed = with_registry([&](Registry& registry) {
    return std::exchange(registry.buffers[values.states], {true, std::nullopt}).owed;
  });
  return owed ? seed_late(twin, values, *owed) : Status{};
}

// Whether the seeding can wait. If so, it is noted.
bool put_off(void* states, const Seeding& seeding, bool is_lent) {
  return with_registry([&](Registry& registry) {
    const auto [entry, is_new] = registry.buffers.try_emplace(states);
    Buffer& buffer = entry->second;
    buffer.owed = is_new || is_lent || buffer.is_lent ? std::nullopt : std::optional(seeding);
    return buffer.owed.has_value();
  });
}

}  // namespace

Status get_real_state_bytes(cudnnHandle_t handle, std::size_t& bytes) {
  DNNSHIM_TRY(to_twin(handle));
  std::size_t answer = 0;
  DNNSHIM_TRY(DNNSHIM_REAL_FUNCTION(cudnnDropoutGetStatesSize)(handle, &answer));
  bytes = answer;
  return {};
}

Status set_twin(cudnnDropoutStruct& descriptor, cudnnHandle_t handle, const DropoutDescriptor& values,
                States use) {
  cudnnHandle_t real_handle = handle;
  DNNSHIM_TRY(to_twin(real_handle));
  DNNSHIM_TRY(make_twin(descriptor));
  const bool is_lent = descriptor.twin.is_current.load(std::memory_order_relaxed);
  if (use == States::seeded && values.states != nullptr &&
      put_off(values.states, {values.seed, real_handle, handle->context},
              is_lent || values.generator == nullptr)) {
    use = States::restored;
  }
  DNNSHIM_TRY(tell_twin(descriptor.twin.object, real_handle, values, use));
  return is_lent ? lend(descriptor.twin.object, values) : Status{};
}

// The twin counts as current once it has been lent.
Status to_twin(cudnnDropoutDescriptor_t& descriptor) {
  if (descriptor == nullptr) return {};
  if (!descriptor->twin.is_current.load(std::memory_order_acquire)) {
    if (!descriptor->is_mirrored)
      return not_supported("the dropout descriptor was set through a handle that does not forward");
    const std::scoped_lock lock(descriptor->twin.updating);
    DNNSHIM_TRY(make_twin(*descriptor));
    DNNSHIM_TRY(lend(descriptor->twin.object, *descriptor));
    descriptor->twin.is_current.store(true, std::memory_order_release);
  }
  descriptor = descriptor->twin.object;
  return {};
}

void to_owner(cudnnDropoutDescriptor_t* descriptor) {
  if (descriptor == nullptr) return;
  with_registry([&](const Registry& registry) {
    if (const auto found = registry.owners.find(*descriptor); found != registry.owners.end())
      *descriptor = found->second;
  });
}

void destroy_twin(cudnnDropoutStruct& descriptor) {
  if (descriptor.twin.object == nullptr) return;
  with_registry([&](Registry& registry) { registry.owners.erase(descriptor.twin.object); });
  static_cast<void>(DNNSHIM_REAL_FUNCTION(cudnnDestroyDropoutDescriptor)(descriptor.twin.object));
}

}  // namespace dnnshim::forward
