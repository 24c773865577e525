#pragma once

#include <array>
#include <cstddef>
#include <functional>

#include "core/gpu_sizes.h"

// Runs a kernel on the host, with each of its threads as a coroutine.
namespace dnnshim::emulator {

struct Dimension {
  unsigned x = 0;
};

inline Dimension threadIdx;
inline Dimension blockIdx;
inline Dimension blockDim;
inline Dimension gridDim;

struct Launch {
  int blocks = 1;
  int threads = 1;
  int shared_bytes = 0;
  // The last block, warp and lane go first. Results that depend on this show a missing barrier.
  bool is_reversed = false;
  int cluster_blocks = 1;
};

// Between barriers each warp runs alone, and between a warp's collective instructions each lane does. Dynamic
// shared memory starts as NaN. Throws if threads diverge at either, wait for ever, or write past their shared
// memory.
void run_grid(const Launch& launch, const std::function<void()>& kernel);

const Launch& current_launch();

// Changes with each cluster that starts. Without clusters, each block is one.
std::size_t block_serial();

std::byte* shared_memory();

// The same place in the shared memory of another block of the cluster, which must still be running.
void* in_block(const void* shared, int block);

// Makes run_grid throw. The thread does not go on.
[[noreturn]] void fail(const char* fault);

// Lets the other warps run at least once, and until the condition holds.
void wait_until(const std::function<bool()>& condition);

void wait_for_block();
void wait_for_cluster();

// Returns 0 and 1 in turn.
int wait_for_warp();
int next_wait_for_warp();

inline int lane() { return static_cast<int>(threadIdx.x % kWarpThreads); }

// Every lane's value, valid until this thread's next collective instruction.
template <class T>
const std::array<T, kWarpThreads>& exchange_in_warp(const T& mine) {
  // The first lane writes its next value before the last has read this one.
  static std::array<T, kWarpThreads> values[2];
  values[next_wait_for_warp()][lane()] = mine;
  return values[wait_for_warp()];
}

// cp.async of 16 bytes, with zeros after the first `bytes`. The target holds NaN until the thread waits.
void start_copy(void* shared, const void* global, std::size_t bytes);
void end_copy_batch();
void finish_copy_batches(std::size_t pending);

}  // namespace dnnshim::emulator
