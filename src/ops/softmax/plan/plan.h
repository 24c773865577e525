#pragma once

#include <cstdint>

#include "core/device_facts.h"
#include "ops/softmax/plan/geometry.h"

namespace dnnshim::softmax {

inline constexpr int kWarpThreads = 32;

// "Rows" kernels need a row to be contiguous. "Columns" kernels serve a strided row, whose neighbours lie
// side by side in memory like the columns of a matrix.
enum class Kernel : std::uint8_t {
  register_rows,     // some lanes of a warp, or a block, hold a row in registers
  packed_rows,       // short rows that straddle vectors go through shared memory as one run
  staged_rows,       // a row waits in the shared memory of a block, a cluster or the whole grid
  register_columns,  // a thread holds whole columns in registers
  staged_columns,    // a band of columns waits in the shared memory of a block or cluster
  folded_columns,    // the same for a dense slab of few columns, read as one run
  strided,           // any strides and type, an element at a time
};

// A kernel, its launch shape, and all that it needs to find its elements. It is the kernel's argument.
struct Plan {
  Kernel kernel = Kernel::strided;
  bool cooperative = false;  // a team's blocks meet at a grid barrier, not in a cluster
  bool ragged = false;       // register_rows: rows start or end inside a vector
  bool streams = false;      // staged kernels: a thread owns more than `items`, and reads the rest twice
  bool along_first = false;  // strided: neighbouring threads share a row

  int blocks = 0;
  int threads = 0;
  int shared_bytes = 0;

  int vector = 1;          // elements in one access
  int items = 0;           // vectors that a thread keeps on chip from each input
  int rows_per_block = 1;  // register_rows, packed_rows
  int phase = 0;           // the output's, as in Geometry
  Count lanes;             // threads of a block that stand side by side in memory
  Count team_blocks;       // blocks that share a row
  Count bands;             // staged_columns: teams across one slab
  Count width;             // columns that a block reduces at once
  int depth = 1;           // partial results that a block has for each of those columns

  std::int64_t slab_columns = 1;  // staged_columns, folded_columns; `rows` then counts slabs
  IndexMap rows;
  IndexMap axis;
};

Plan make_plan(const Geometry& geometry, const DeviceFacts& facts);

}  // namespace dnnshim::softmax
