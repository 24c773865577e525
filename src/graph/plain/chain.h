#pragma once

#include <optional>

#include "core/integer_math.h"
#include "graph/plain/steps.h"

namespace dnnshim::graph::plain {

// A FusedStep with no reduction, on whole aligned vectors of f16, bf16 and f32. Its kernel loads all sources
// before it computes, and keeps them in shared memory, where an instruction can name one at run time.
struct Chain {
  static constexpr int kThreads = 128;
  static constexpr int kRank = 4;
  static constexpr int kUnit = 8;       // elements
  static constexpr int kUnits = 4;      // of a thread
  static constexpr int kPassUnits = 2;  // that go through the instructions together
  static constexpr int kRowBytes = kThreads * 16;

  // `uniform` is one f32 for each unit, and `last` the result of the instruction before.
  enum class Kind : std::uint8_t { f16, bf16, f32, uniform, last };

  // Shared memory has rows, with a vector for each thread.
  struct Register {
    Kind kind = Kind::last;
    int row = 0;
  };

  struct Tensor : Register {
    char* data = nullptr;              // null for a scalar
    std::array<int, kRank> strides{};  // in bytes, the fastest first. That one is from unit to unit
    cudnnDataType_t type = CUDNN_DATA_FLOAT;
    float scalar = 0;
    bool is_read_again = false;  // it broadcasts, or a sector of it takes two copies
  };

  struct Instruction {
    Formula formula;
    cudnnDataType_t rounding = CUDNN_DATA_DOUBLE;
    Register x;
    Register b;
    bool is_binary = false;
    Register saved;  // f32, if the result is needed after the next instruction
  };

  int units = 0;
  int rank = 0;
  std::array<FastDivmod, kRank - 1> sizes{};
  int source_count = 0;
  int instruction_count = 0;
  int rows = 0;
  std::array<Tensor, FusedStep::kMostSources> sources{};
  std::array<Instruction, FusedStep::kMostInstructions> instructions{};
  Tensor output{};

  constexpr int blocks() const { return static_cast<int>(ceil_div(units, kThreads * kUnits)); }
  constexpr int shared_bytes() const { return rows * kRowBytes; }
};

// The step must be bound. Nothing if it needs the general kernel.
std::optional<Chain> as_chain(const FusedStep& step);

}  // namespace dnnshim::graph::plain
