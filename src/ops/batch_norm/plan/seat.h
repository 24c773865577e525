#pragma once

#include "ops/batch_norm/plan/plan.h"

// Which elements each thread owns. Kernels and CPU tests call the same functions.
namespace dnnshim::batch_norm {

struct Seat {
  int team;
  int rank;  // of the block in its team
  int lane;
  int first;  // position
  bool active;

  constexpr Seat(const Plan& plan, int block, int thread) {
    const Count::Split of_block = plan.team_blocks.split(block);
    const Count::Split of_thread = plan.lanes.split(thread);
    team = of_block.quotient;
    rank = of_block.remainder;
    lane = of_thread.remainder;
    first = rank * plan.depth + of_thread.quotient;
    active = of_thread.quotient < plan.depth;
  }

  constexpr int share(const Deal& deal) const {
    return active ? deal.whole + (first < deal.left_over ? 1 : 0) : 0;
  }
};

// The offset of an item in tensors that all have the same strides.
struct SameOffset {
  std::int64_t offset;

  constexpr std::int64_t operator[](int /*tensor*/) const { return offset; }
};

// A track is one thread's items in one group. Past the last group it has none.

template <int kVector>
struct PlaneTrack {
  int count;
  int first;
  std::int64_t start;  // of the channel's first plane
  int head;            // elements before a plane's first whole vector

  constexpr PlaneTrack(const Plan& plan, const Seat& seat, std::int64_t group)
      : count(group < plan.groups ? seat.share(plan.items) : 0),
        first(seat.first),
        start(group * plan.layout.channel_stride),
        head(static_cast<int>(-(start + plan.layout.phase) & (kVector - 1))) {}

  constexpr SameOffset at(const Plan& plan, int item) const {
    const auto [run, vector] = plan.plane.split(first + item * plan.items.step);
    return {start + run * plan.layout.run_stride + (head + vector * kVector)};
  }
};

template <int kVector>
struct EdgeTrack {
  int count;
  PlaneTrack<kVector> body;

  constexpr EdgeTrack(const Plan& plan, const Seat& seat, const PlaneTrack<kVector>& of_body)
      : count(seat.share(plan.edges)), body(of_body) {}

  constexpr SameOffset at(const Plan& plan, int item) const {
    const auto [run, edge] = plan.edge_elements.split(body.first + item * plan.edges.step);
    const int element = edge < body.head ? edge : edge + plan.plane.value() * kVector;
    return {body.start + run * plan.layout.run_stride + element};
  }
};

template <int kVector>
struct ColumnTrack {
  int count;
  std::int64_t start;

  constexpr ColumnTrack(const Plan& plan, const Seat& seat, std::int64_t group) {
    const std::int64_t column = (group * plan.lanes.value() + seat.lane) * kVector;
    count = column < plan.channels.count * plan.plane.value() ? seat.share(plan.items) : 0;
    start = column + seat.first * plan.layout.run_stride;
  }

  constexpr SameOffset at(const Plan& plan, int item) const {
    return {start + item * (plan.items.step * plan.layout.run_stride)};
  }
};

struct StridedTrack {
  int count = 0;
  int first;
  Offsets start{};

  constexpr StridedTrack(const Plan& plan, const Seat& seat, std::int64_t group) : first(seat.first) {
    const std::int64_t channel = group * plan.group_channels + seat.lane;
    if (channel >= plan.channels.count) return;
    count = seat.share(plan.items);
    plan.channels.advance(start, channel);
  }

  constexpr Offsets at(const Plan& plan, int item) const {
    Offsets offsets = start;
    plan.values.advance(offsets, first + std::int64_t{item} * plan.items.step);
    return offsets;
  }
};

// The channel, counted within the group, of element k of a thread's items.
constexpr int channel_in_group(const Plan& plan, Walk walk, int lane, int vector, int k) {
  return walk == Walk::columns ? plan.plane.split(lane * vector + k).quotient : lane;
}

}  // namespace dnnshim::batch_norm
