#pragma once

#include <array>
#include <cstdint>

#include "core/device_facts.h"
#include "ops/batch_norm/plan/geometry.h"

// A team of blocks takes a group of channels at a time. Each thread takes every step-th position of the
// group, and those are its items.
namespace dnnshim::batch_norm {

inline constexpr int kWarpThreads = 32;

enum class Walk : std::uint8_t {
  planes,   // a group is one channel, and a position one vector of it
  columns,  // a group is channels that lie side by side, and a position their part of one run
  strided,  // any strides: a position is one element of each channel in the group
};

// Where the blocks of a team add up their sums.
enum class Meeting : std::uint8_t { none, cluster, grid };

// Positions dealt out to a team's threads. The first `left_over` get one more than `whole`.
struct Deal {
  int step = 1;
  int whole = 0;
  int left_over = 0;

  constexpr int most() const { return whole + (left_over > 0 ? 1 : 0); }
};

// Offsets in bytes into a block's shared memory, which starts with the items that it keeps.
struct SharedLayout {
  int table = 0;
  int coefficients = 0;
  int inbox = 0;
  int bytes = 0;
};

// A kernel, its launch shape, and all that it needs to find its elements. It is the kernel's argument.
struct Plan {
  Walk walk = Walk::strided;
  Meeting meeting = Meeting::none;
  bool plain = false;
  bool spares_cache = false;  // marks what it will not read again, so that L2 keeps what it will

  int threads = 0;
  int teams = 0;
  Count team_blocks;
  std::int64_t groups = 0;
  int group_channels = 1;

  Count lanes;    // threads that share a position
  int depth = 1;  // positions that a block takes at once
  Deal items;
  int slots = 0;  // items that a thread keeps in shared memory; it reads the others twice

  Regular layout;
  Count plane;          // planes: the whole vectors taken from each; columns: the elements of each
  Count edge_elements;  // planes: what those vectors leave of each, taken an element at a time
  Deal edges;

  bool folds_in_warps = false;  // each warp adds up its own sums first
  int levels = 1;               // partial sums that a block has for each column
  int pitch = 1;                // of their table
  int adder_bits = 0;           // 2^this threads add up each channel's partial sums
  SharedLayout shared;

  std::array<std::int64_t, 4> samples{};  // offsets in x, within a channel, of the values that guess its mean
  Axes channels;
  Axes values;

  constexpr int blocks() const { return teams * team_blocks.value(); }
  constexpr bool streams() const { return items.most() > slots; }
};

// Has no blocks if the tensor is beyond any one launch.
Plan make_plan(const Geometry& geometry, const DeviceFacts& facts);

}  // namespace dnnshim::batch_norm
