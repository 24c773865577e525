#pragma once

// The size of the board in board.cuh, for plans, which are built without CUDA too.
namespace dnnshim::cuda {

inline constexpr int kBoardTeams = 512;
inline constexpr int kBoardPageBytes = 512 * 1024;

}  // namespace dnnshim::cuda
