#pragma once

#include <cooperative_groups.h>

#include "cuda/board_limits.h"

namespace dnnshim::cuda {

// Global memory where the blocks of a cooperative grid post values for their team, in calls that have no
// workspace. One grid has it at a time, so other streams and graph replays cannot disturb it. A second grid
// waits for the first, which is resident whole and waits for nobody.
struct BoardMemory {
  // A sector each, so that polling one team's count does not slow another's.
  struct alignas(32) Counter {
    unsigned value;
  };

  Counter taken;
  Counter departed;
  Counter arrived[kBoardTeams];
  uint4 pages[2][kBoardPageBytes / sizeof(uint4)];
};

static __device__ BoardMemory board_memory;

// Every thread of the grid makes each call.
class Board {
 public:
  // Early, so that the wait is over when the board is first needed.
  __device__ __forceinline__ void claim(int teams) {
    if (blockIdx.x == 0) {
      if (threadIdx.x == 0) {
        while (atomicCAS(&board_memory.taken.value, 0, 1) != 0) {
        }
        __threadfence();
        board_memory.departed.value = 0;
      }
      __syncthreads();
      for (int team = threadIdx.x; team < teams; team += blockDim.x) board_memory.arrived[team].value = 0;
    }
    claimed_ = cooperative_groups::this_grid().barrier_arrive();
  }

  // Rounds count from 0. No block gets two ahead of its team, so two pages are enough.
  template <class Value>
  __device__ __forceinline__ Value* open_page(unsigned round) {
    if (round == 0) cooperative_groups::this_grid().barrier_wait(std::move(claimed_));
    return reinterpret_cast<Value*>(board_memory.pages[round % 2]);
  }

  // After this, what the team wrote on the round's page can be read past L1, as __ldcg does.
  __device__ __forceinline__ void meet(unsigned round, int team, int team_blocks) const {
    __syncthreads();
    if (threadIdx.x == 0) {
      add_one(board_memory.arrived[team]);
      wait_for(board_memory.arrived[team], (round + 1U) * team_blocks);
    }
    __syncthreads();
  }

  // After reading the last page.
  __device__ __forceinline__ void leave() const {
    __syncthreads();
    if (threadIdx.x == 0) add_one(board_memory.departed);
  }

  // Last of all.
  __device__ __forceinline__ void release() const {
    if (blockIdx.x != 0 || threadIdx.x != 0) return;
    wait_for(board_memory.departed, gridDim.x);
    asm volatile("st.release.gpu.global.u32 [%0], 0;" ::"l"(&board_memory.taken.value) : "memory");
  }

 private:
  static __device__ __forceinline__ void add_one(BoardMemory::Counter& counter) {
    asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(&counter.value) : "memory");
  }

  static __device__ __forceinline__ void wait_for(const BoardMemory::Counter& counter, unsigned count) {
    unsigned seen = 0;
    do {
      asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(&counter.value) : "memory");
    } while (seen < count);
  }

  cooperative_groups::grid_group::arrival_token claimed_{};
};

}  // namespace dnnshim::cuda
