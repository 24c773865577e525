#pragma once

#include <cooperative_groups.h>

#include <cstdint>
#include <cstring>

#include "cuda/board_limits.h"

namespace dnnshim::cuda {

// Global memory where the blocks of a cooperative grid post values for each other, in calls that have no
// workspace. One grid has it at a time, so other streams and graph replays cannot disturb it. A second grid
// waits for the first, which is resident whole and waits for nobody.
struct BoardMemory {
  static constexpr int kLinesPerPage = kBoardPageBytes / sizeof(ulonglong2);

  unsigned state;  // the epoch, a multiple of 8, plus 1 while a grid has the board
  unsigned departed;
  alignas(128) ulonglong2 lines[2 * kLinesPerPage];
};

static __device__ BoardMemory board_memory;

// Each 32 bits of a value travel in one word with a tag that names the launch and the round, so a reader
// polls the value itself. Counters and fences took up to 3 us longer a round.
//
// Rounds count from 0. No block may get two rounds ahead of one that reads its posts.
class Board {
 public:
  // Every thread of the grid calls these three, in this order. Work between the first two hides their wait.
  __device__ __forceinline__ void claim() {
    if (blockIdx.x == 0) {
      unsigned state = 1;
      while (threadIdx.x == 0 && (state & 1) != 0) {
        asm volatile("atom.acquire.gpu.global.or.b32 %0, [%1], 1;"
                     : "=r"(state)
                     : "l"(&board_memory.state)
                     : "memory");
      }
      // Epochs start again, and an old post must not pass for a new one.
      if (__syncthreads_or(state == 0) != 0) {
#pragma unroll 1
        for (int line = threadIdx.x; line < 2 * BoardMemory::kLinesPerPage; line += blockDim.x)
          board_memory.lines[line] = {};
      }
    }
    claimed_ = cooperative_groups::this_grid().barrier_arrive();
  }

  __device__ __forceinline__ void open() {
    cooperative_groups::this_grid().barrier_wait(std::move(claimed_));
    // Nothing but this grid's release changes it, so L1 may serve most warps.
    state_ = board_memory.state;
  }

  // Once the block has read its last post. The last to leave frees the board.
  __device__ __forceinline__ void leave() const {
    __syncthreads();
    if (threadIdx.x == 0 && atomicInc(&board_memory.departed, gridDim.x - 1) == gridDim.x - 1) {
      asm volatile("st.release.gpu.global.u32 [%0], %1;" ::"l"(&board_memory.state), "r"(state_ + 7)
                   : "memory");
    }
  }

  template <class Value>
  __device__ __forceinline__ void post(unsigned round, int place, const Value& value) const {
    std::uint32_t words[sizeof(Value) / 4];
    memcpy(words, &value, sizeof value);
    const std::uint64_t high = std::uint64_t{tag(round)} << 32;
#pragma unroll
    for (int i = 0; i < kLines<Value>; ++i) {
      asm volatile("st.relaxed.gpu.global.v2.b64 [%0], {%1, %2};" ::"l"(lines<Value>(round, place) + i),
                   "l"(high | words[2 * i]), "l"(high | words[2 * i + 1])
                   : "memory");
    }
  }

  // False if it is not there yet.
  template <class Value>
  __device__ __forceinline__ bool try_read(unsigned round, int place, Value& value) const {
    std::uint32_t words[sizeof(Value) / 4];
    bool there = true;
#pragma unroll
    for (int i = 0; i < kLines<Value>; ++i) {
      ulonglong2 line;
      asm volatile("ld.relaxed.gpu.global.v2.b64 {%0, %1}, [%2];"
                   : "=l"(line.x), "=l"(line.y)
                   : "l"(lines<Value>(round, place) + i)
                   : "memory");
      there &= line.x >> 32 == tag(round) && line.y >> 32 == tag(round);
      words[2 * i] = static_cast<std::uint32_t>(line.x);
      words[2 * i + 1] = static_cast<std::uint32_t>(line.y);
    }
    memcpy(static_cast<void*>(&value), words, sizeof value);
    return there;
  }

 private:
  template <class Value>
  static constexpr int kLines = sizeof(Value) / 8;

  template <class Value>
  static __device__ ulonglong2* lines(unsigned round, int place) {
    static_assert(sizeof(Value) % 8 == 0);
    return board_memory.lines + (round % 2 * BoardMemory::kLinesPerPage + place * kLines<Value>);
  }

  // Never 0, and differs from that of the round before last, which used the same page.
  __device__ unsigned tag(unsigned round) const { return state_ + round % 4; }

  cooperative_groups::grid_group::arrival_token claimed_{};
  unsigned state_ = 0;
};

}  // namespace dnnshim::cuda
