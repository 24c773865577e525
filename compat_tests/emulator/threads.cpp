#include "emulator/threads.h"

#include <ucontext.h>

#include <algorithm>
#include <csetjmp>
#include <cstdint>
#include <cstring>
#include <deque>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "core/device_facts.h"

namespace dnnshim::emulator {
namespace {

constexpr std::size_t kStackBytes = 64 << 10;
constexpr std::size_t kMostSharedBytes = 228 << 10;
constexpr std::size_t kGuardBytes = 1 << 10;
constexpr std::byte kNotANumber{0xff};

enum class Stop : std::uint8_t { at_start, at_warp, at_block, at_cluster, at_condition, at_end };

struct Copy {
  void* target;
  const void* source;
  std::size_t bytes;
  std::size_t batch;
};

struct Thread {
  std::jmp_buf registers{};
  std::vector<char> stack = std::vector<char>(kStackBytes);
  Stop stop = Stop::at_start;
  bool is_released = true;  // from a barrier or a collective
  const std::function<bool()>* condition = nullptr;
  int waits_for_warp = 0;
  std::deque<Copy> copies;
  std::size_t batch = 0;
};

std::jmp_buf scheduler;
std::vector<Thread> all_threads;
const std::function<void()>* running_kernel = nullptr;
Launch running_launch;
std::size_t blocks_started = 0;
const char* found_fault = nullptr;
int running_rank = 0;  // of the block in its cluster
alignas(1024) std::byte dynamic_shared[kMostClusterBlocks][kMostSharedBytes + kGuardBytes];

std::span<Thread> threads_of(int rank) {
  return std::span(all_threads)
      .subspan(std::size_t{1} * rank * running_launch.threads, running_launch.threads);
}

Thread& current() { return all_threads[running_rank * running_launch.threads + threadIdx.x]; }

// swapcontext would make a system call each time.
[[gnu::no_sanitize_address]] void stop_at(Stop stop) {
  current().stop = stop;
  if (_setjmp(current().registers) == 0) _longjmp(scheduler, 1);
}

void run_thread() {
  (*running_kernel)();
  stop_at(Stop::at_end);
}

[[gnu::no_sanitize_address, gnu::noinline]] void resume() {
  if (_setjmp(scheduler) != 0) return;
  if (current().stop != Stop::at_start) _longjmp(current().registers, 1);
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {current().stack.data(), 0, current().stack.size()};
  makecontext(&context, run_thread, 0);
  setcontext(&context);
}

int in_turn(int turn, int count) { return running_launch.is_reversed ? count - 1 - turn : turn; }

// Releases the threads, if all of them have arrived.
bool pass(Stop barrier, std::span<Thread> threads) {
  if (!std::ranges::all_of(threads, [&](const Thread& thread) { return thread.stop == barrier; }))
    return false;
  for (Thread& thread : threads) thread.is_released = true;
  return true;
}

// Runs it as far as it goes alone. Returns whether any lane moved.
bool run_warp(int warp) {
  const int first = warp * kWarpThreads;
  const int lanes = std::min(kWarpThreads, running_launch.threads - first);
  bool has_moved = false;
  do {
    for (int turn = 0; turn < lanes; ++turn) {
      threadIdx.x = first + in_turn(turn, lanes);
      Thread& thread = current();
      if (!std::exchange(thread.is_released, false) &&
          !(thread.stop == Stop::at_condition && (*thread.condition)())) {
        continue;
      }
      resume();
      if (found_fault != nullptr) throw std::logic_error(found_fault);
      has_moved = true;
    }
  } while (pass(Stop::at_warp, threads_of(running_rank).subspan(first, lanes)));
  return has_moved;
}

// Runs it as far as it goes without the others of its cluster. Returns whether any lane moved.
bool run_block() {
  const int warps = (running_launch.threads + kWarpThreads - 1) / kWarpThreads;
  for (bool has_ever_moved = false;; has_ever_moved = true) {
    bool has_moved = false;
    for (int turn = 0; turn < warps; ++turn) has_moved |= run_warp(in_turn(turn, warps));
    if (!has_moved && !pass(Stop::at_block, threads_of(running_rank))) return has_ever_moved;
  }
}

void run_cluster(int first_block) {
  ++blocks_started;
  const int blocks = running_launch.cluster_blocks;
  const std::span threads = std::span(all_threads).first(blocks * threads_of(0).size());
  for (Thread& thread : threads) {
    thread.stop = Stop::at_start;
    thread.is_released = true;
    thread.waits_for_warp = 0;
    thread.copies.clear();
  }
  for (int rank = 0; rank < blocks; ++rank)
    std::fill_n(dynamic_shared[rank], running_launch.shared_bytes + kGuardBytes, kNotANumber);
  while (!pass(Stop::at_end, threads)) {
    bool has_moved = false;
    for (int turn = 0; turn < blocks; ++turn) {
      running_rank = in_turn(turn, blocks);
      blockIdx.x = first_block + running_rank;
      has_moved |= run_block();
    }
    if (!has_moved && !pass(Stop::at_cluster, threads))
      throw std::logic_error("threads diverged at a barrier or a collective, or wait for ever");
  }
  for (int rank = 0; rank < blocks; ++rank) {
    const std::byte* guard = dynamic_shared[rank] + running_launch.shared_bytes;
    if (std::count(guard, guard + kGuardBytes, kNotANumber) != kGuardBytes)
      throw std::logic_error("a block wrote past its shared memory");
  }
}

}  // namespace

void run_grid(const Launch& launch, const std::function<void()>& kernel) {
  if (launch.blocks < 1 || launch.shared_bytes > static_cast<int>(kMostSharedBytes))
    throw std::logic_error("no GPU takes this launch");
  const int threads = launch.cluster_blocks * launch.threads;
  if (std::ssize(all_threads) < threads) all_threads.resize(threads);
  running_kernel = &kernel;
  running_launch = launch;
  found_fault = nullptr;
  gridDim.x = launch.blocks;
  blockDim.x = launch.threads;
  const int clusters = launch.blocks / launch.cluster_blocks;
  for (int turn = 0; turn < clusters; ++turn) run_cluster(in_turn(turn, clusters) * launch.cluster_blocks);
}

const Launch& current_launch() { return running_launch; }

std::size_t block_serial() { return blocks_started; }

std::byte* shared_memory() { return dynamic_shared[running_rank]; }

void* in_block(const void* shared, int block) {
  const auto has_ended = [](const Thread& thread) { return thread.stop == Stop::at_end; };
  if (block < 0 || block >= running_launch.cluster_blocks ||
      std::ranges::all_of(threads_of(block), has_ended))
    fail("a store goes to a block that is not running");
  return dynamic_shared[block] + (static_cast<const std::byte*>(shared) - shared_memory());
}

void fail(const char* fault) {
  found_fault = fault;
  for (;;) stop_at(Stop::at_end);
}

void wait_until(const std::function<bool()>& condition) {
  current().condition = &condition;
  stop_at(Stop::at_condition);
}

void wait_for_block() { stop_at(Stop::at_block); }

void wait_for_cluster() { stop_at(Stop::at_cluster); }

int next_wait_for_warp() { return current().waits_for_warp % 2; }

int wait_for_warp() {
  stop_at(Stop::at_warp);
  return current().waits_for_warp++ % 2;
}

void start_copy(void* shared, const void* global, std::size_t bytes) {
  if (!is_aligned(shared) || !is_aligned(global)) fail("an asynchronous copy is misaligned");
  std::memset(shared, static_cast<int>(kNotANumber), kVectorBytes);
  current().copies.push_back({shared, global, bytes, current().batch});
}

void end_copy_batch() { ++current().batch; }

void finish_copy_batches(std::size_t pending) {
  std::deque<Copy>& copies = current().copies;
  for (; !copies.empty() && copies.front().batch + pending < current().batch; copies.pop_front()) {
    const Copy& copy = copies.front();
    std::memset(copy.target, 0, kVectorBytes);
    if (copy.bytes > 0) std::memcpy(copy.target, copy.source, copy.bytes);
  }
}

}  // namespace dnnshim::emulator
