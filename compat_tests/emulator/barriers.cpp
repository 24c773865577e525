#include "emulator/barriers.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <vector>

#include "emulator/tf32.h"
#include "emulator/threads.h"

namespace dnnshim::emulator {
namespace {

struct Mbarrier {
  int arrivals = 0;
  int missing = 0;
  int expected_bytes = 0;
  unsigned phase = 0;
  std::vector<std::function<int()>> loads;  // each gives its bytes

  // With the wrong number of bytes the phase never ends.
  void settle() {
    if (missing > 0) return;
    for (const auto& load : loads) expected_bytes -= load();
    loads.clear();
    if (expected_bytes == 0) ++phase, missing = arrivals;
  }
};

struct NamedBarrier {
  int arrived = 0;
  int phase = 0;
};

struct Barriers {
  std::size_t block = 0;
  std::map<const std::uint64_t*, Mbarrier> in_memory;
  std::array<NamedBarrier, 15> named;
};

Barriers& of_block() {
  static Barriers barriers;
  if (barriers.block != block_serial()) barriers = {block_serial(), {}, {}};
  return barriers;
}

Mbarrier& state_of(const std::uint64_t* barrier) {
  const auto found = of_block().in_memory.find(barrier);
  if (found == of_block().in_memory.end()) fail("a barrier was not initialised");
  return found->second;
}

unsigned start_load(void* shared, int bytes, int alignment) {
  const auto address = static_cast<std::byte*>(shared) - shared_memory();
  if (address % alignment != 0) fail("a load's target is misaligned");
  if (address < 0 || address + bytes > current_launch().shared_bytes) fail("a load leaves shared memory");
  std::memset(shared, 0xff, bytes);
  return static_cast<unsigned>(address);
}

// Calls visit(shared, global) for each element of a box. The second is null outside the tensor.
template <class Visit>
void for_each_element(unsigned address, const matrix::TensorBox& tensor, const matrix::Coordinates& first,
                      Visit visit) {
  const int size = size_of(tensor.type);
  // A swizzle exchanges vectors by the number of their row of banks.
  const unsigned swizzled_vectors = std::max(tensor.swizzle_bytes / kVectorBytes, 1);
  for (int index = 0; index < tensor.bytes() / size; ++index, address += size) {
    std::int64_t offset = 0;
    bool is_inside = true;
    for (int d = 0, rest = index; d < matrix::kBoxRank; rest /= tensor.box[d++]) {
      const int at = first[d] + rest % tensor.box[d];
      is_inside = is_inside && at >= 0 && at < tensor.sizes[d];
      offset += at * tensor.strides[d];
    }
    visit(shared_memory() + (address ^ address / 128 % swizzled_vectors * kVectorBytes),
          is_inside ? static_cast<std::byte*>(const_cast<void*>(tensor.data)) + offset * size : nullptr);
  }
}

void copy_element(void* to, const void* from, const matrix::TensorBox& tensor) {
  unsigned bits = 0;
  if (from != nullptr) std::memcpy(&bits, from, size_of(tensor.type));
  if (tensor.type == ElementType::f32 && tensor.rounds_f32) bits = round_to_tf32(bits);
  std::memcpy(to, &bits, size_of(tensor.type));
}

}  // namespace

void init_mbarrier(const std::uint64_t* barrier, int arrivals) {
  of_block().in_memory[barrier] = {arrivals, arrivals, 0, 0, {}};
}

void arrive(const std::uint64_t* barrier) {
  Mbarrier& state = state_of(barrier);
  if (--state.missing < 0) fail("a barrier got too many arrivals");
  if (state.loads.empty()) state.settle();
}

void expect_bytes(const std::uint64_t* barrier, int bytes) { state_of(barrier).expected_bytes += bytes; }

void wait_for_phase(const std::uint64_t* barrier, unsigned parity) {
  Mbarrier& state = state_of(barrier);
  wait_until([&] {
    if (state.phase % 2 == parity && state.missing == 0) state.settle();
    return state.phase % 2 != parity;
  });
}

void tma_load(void* shared, const matrix::TensorBox& tensor, const matrix::Coordinates& first,
              const std::uint64_t* barrier) {
  if (first[0] * size_of(tensor.type) % kVectorBytes != 0) fail("a box starts inside a vector");
  const unsigned address = start_load(shared, tensor.bytes(), std::max(128, 8 * tensor.swizzle_bytes));
  state_of(barrier).loads.emplace_back([=] {
    for_each_element(address, tensor, first,
                     [&](void* to, const void* from) { copy_element(to, from, tensor); });
    return tensor.bytes();
  });
}

void tma_store(const void* shared, const matrix::TensorBox& tensor, const matrix::Coordinates& first) {
  const auto address = static_cast<unsigned>(static_cast<const std::byte*>(shared) - shared_memory());
  if ((first[0] | tensor.sizes[0]) * size_of(tensor.type) % kVectorBytes != 0) fail("a store cuts a vector");
  if (address % std::max(128, 8 * tensor.swizzle_bytes) != 0) fail("a store's source is misaligned");
  for_each_element(address, tensor, first, [&](const void* from, void* to) {
    if (to != nullptr) copy_element(to, from, tensor);
  });
}

void bulk_load(void* shared, const void* global, int bytes, const std::uint64_t* barrier) {
  if (!is_aligned(global) || bytes % kVectorBytes != 0) fail("a bulk load is not of whole vectors");
  start_load(shared, bytes, kVectorBytes);
  state_of(barrier).loads.emplace_back([=] {
    std::memcpy(shared, global, bytes);
    return bytes;
  });
}

void store_to_block(int block, void* place, std::span<const std::byte> value, const std::uint64_t* barrier) {
  const auto bytes = static_cast<int>(value.size());
  if (!is_aligned(place, bytes)) fail("a store to another block is misaligned");
  auto* const target = static_cast<std::byte*>(in_block(place, block));
  Mbarrier& state = state_of(static_cast<const std::uint64_t*>(in_block(barrier, block)));
  std::memset(target, 0xff, bytes);
  state.loads.emplace_back([target, bytes, copy = std::vector(value.begin(), value.end())] {
    std::ranges::copy(copy, target);
    return bytes;
  });
}

void arrive_named(int barrier, int threads) {
  NamedBarrier& state = of_block().named.at(barrier);
  if (++state.arrived == threads) state = {0, state.phase + 1};
}

void sync_named(int barrier, int threads) {
  const NamedBarrier& state = of_block().named.at(barrier);
  const int phase = state.phase;
  arrive_named(barrier, threads);
  wait_until([&] { return state.phase != phase; });
}

}  // namespace dnnshim::emulator
