#pragma once

// The size of the board in board.cuh, for plans, which are built without CUDA too.
namespace dnnshim::cuda {

inline constexpr int kBoardPageBytes = 640 * 1024;

// Half of what a value takes on the board is its tag.
constexpr int board_places(int value_bytes) { return kBoardPageBytes / (2 * value_bytes); }

}  // namespace dnnshim::cuda
