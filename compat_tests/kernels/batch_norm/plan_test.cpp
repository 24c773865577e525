#include <algorithm>
#include <random>
#include <utility>

#include "cuda/board_limits.h"
#include "cuda/less_room.h"
#include "kernels/batch_norm/cases.h"
#include "kernels/cards.h"
#include "ops/batch_norm/plan/candidates.h"
#include "ops/batch_norm/plan/describe.h"
#include "ops/batch_norm/plan/limits.h"
#include "ops/batch_norm/plan/seat.h"
#include "support/catch.h"

namespace dnnshim::batch_norm::test {
namespace {

using dnnshim::test::kCards;
using dnnshim::test::kCrampedFacts;

bool can_launch(const Plan& plan, const DeviceFacts& facts) {
  const int shared_bytes = plan.shared.bytes + kReservedSharedBytes;
  if (plan.meeting == Meeting::cluster && plan.team_blocks.value() > facts.max_cluster_blocks) return false;
  if (plan.meeting == Meeting::grid) {
    const int resident = std::min(facts.shared_bytes_per_multiprocessor / shared_bytes,
                                  most_threads(plan.walk, plan.tier) / plan.threads);
    if (!facts.cooperative_launch || plan.blocks() > resident * facts.multiprocessors ||
        (plan.blocks() + plan.teams) * plan.group_channels > cuda::board_places(8)) {
      return false;
    }
  }
  return plan.blocks() > 0 && plan.threads % kWarpThreads == 0 &&
         plan.threads <= most_threads(plan.walk, plan.tier) && shared_bytes <= facts.shared_bytes_per_block &&
         plan.group_channels << plan.adder_bits <= plan.threads;
}

// Follows every thread of a plan, and strikes each element that it takes off the list of x's.
template <int kVector>
class Walker {
 public:
  Walker(const Case& problem, const Plan& plan, std::vector<std::int64_t> channel_at)
      : plan_(plan), misalignment_(problem.misalignment), channel_at_(std::move(channel_at)) {}

  bool takes_each_once() {
    for (int block = 0; block < plan_.blocks(); ++block) {
      for (int thread = 0; thread < plan_.threads; ++thread) {
        const Seat seat(plan_, plan_.walk, block, thread);
        for (std::int64_t group = seat.team; group < plan_.groups; group += plan_.teams) follow(seat, group);
      }
    }
    return right_ && std::ranges::count(channel_at_, -1) == std::ssize(channel_at_);
  }

 private:
  void follow(const Seat& seat, std::int64_t group) {
    if (plan_.walk == Walk::planes) {
      const PlaneTrack<kVector> body(plan_, seat, group);
      take(body, seat, group, kVector);
      take(EdgeTrack<kVector>(plan_, seat, body), seat, group, 1);
    } else if (plan_.walk == Walk::columns) {
      take(ColumnTrack<kVector>(plan_, seat, group), seat, group, kVector);
    } else {
      take(StridedTrack(plan_, seat, group), seat, group, 1);
    }
  }

  template <class Track>
  void take(const Track& track, const Seat& seat, std::int64_t group, int elements) {
    for (int k = 0; k < elements && track.count > 0; ++k) {
      Offsets channel{};
      plan_.channels.advance(channel, group * plan_.group_channels +
                                          channel_in_group(plan_, plan_.walk, seat.lane, elements, k));
      for (int item = 0; item < track.count; ++item) {
        const std::int64_t offset = track.at(plan_, item)[kX];
        right_ &= (offset + misalignment_) % elements == 0 &&
                  std::exchange(channel_at_.at(offset + k), -1) == channel[kParameters];
      }
    }
  }

  const Plan& plan_;
  int misalignment_;
  std::vector<std::int64_t> channel_at_;
  bool right_ = true;
};

TEST_CASE("batch norm: each element is taken once, aligned, and as part of its own channel") {
  for (const Case& problem : small_cases()) {
    // The others have the same tracks.
    if (problem.problem.type == ElementType::bf16 || problem.problem.pass == Pass::backward) continue;
    std::vector<std::int64_t> channel_at(problem.span(kX), -1);
    std::int64_t channel = 0;
    for (const auto& offsets : problem.channels(kX)) {
      for (const std::int64_t offset : offsets) channel_at[offset] = channel;
      ++channel;
    }
    const Geometry geometry = problem.geometry();
    std::vector<Plan> plans = candidate_plans(geometry, kCrampedFacts);
    plans.push_back(make_plan(geometry, kHopperFacts));
    for (std::size_t p = (plans.size() - 1) % 3; p < plans.size(); p += 3) {
      INFO(problem.name() << ": " << describe(plans[p]));
      const int vector = geometry.vector();
      CHECK((vector == 8   ? Walker<8>(problem, plans[p], channel_at).takes_each_once()
             : vector == 4 ? Walker<4>(problem, plans[p], channel_at).takes_each_once()
                           : Walker<2>(problem, plans[p], channel_at).takes_each_once()));
    }
  }
}

TEST_CASE("batch norm: every card gets a plan that it can launch, up to 2^36 elements") {
  std::mt19937_64 random(5);
  for (int trial = 0; trial < 20000; ++trial) {
    std::array<std::int64_t, 4> dims{};
    int bits_left = static_cast<int>(random() % 37);
    for (std::int64_t& dim : dims) {
      const int bits = static_cast<int>(random() % (std::min(bits_left, 30) + 1));
      bits_left -= bits;
      dim = static_cast<std::int64_t>(1 + random() % (std::uint64_t{1} << bits));
      if (dim > 8 && random() % 2 == 0) dim -= dim % 8;
    }
    std::shuffle(dims.begin(), dims.end(), random);
    const auto pass = static_cast<Pass>(random() % 3);
    const auto type = static_cast<ElementType>(random() % 4);
    const auto layout = static_cast<Layout>(random() % 4);
    Case problem =
        make_case(pass, type, layout, dims, random() % 8 == 0 ? Mode::per_activation : Mode::spatial);
    problem.problem.beta = random() % 4 == 0 ? 1 : 0;
    const Geometry geometry = problem.geometry();
    for (const DeviceFacts& card : kCards) {
      const Plan plan = make_plan(geometry, card);
      if (!can_launch(plan, card)) FAIL(problem.name() << ": " << describe(plan));
    }
  }
  SUCCEED();
}

TEST_CASE("batch norm: after a refused launch it steps down, and first keeps half of the GPU") {
  const Geometry geometry =
      make_case(Pass::backward, ElementType::f16, Layout::nhwc, {128, 64, 112, 112}).geometry();
  DeviceFacts facts = kHopperFacts;
  std::vector<int> blocks;
  for (Plan plan = make_plan(geometry, facts); plan.meeting != Meeting::none;
       plan = make_plan(geometry, facts)) {
    REQUIRE(can_launch(plan, facts));
    REQUIRE(blocks.size() < 12);
    blocks.push_back(plan.blocks());
    cuda::assume_less_room(facts, plan.meeting == Meeting::grid);
  }
  CHECK(blocks.at(1) == kHopperFacts.multiprocessors / 2);
}

TEST_CASE("batch norm: a large NHWC tensor keeps half of the GPU busy, whatever its channel count") {
  for (const DeviceFacts& card : kCards) {
    if (!card.cooperative_launch) continue;
    for (const ElementType type : {ElementType::f16, ElementType::f32, ElementType::f64}) {
      for (int channels = 128; channels <= 256; ++channels) {
        const Case problem = make_case(Pass::training, type, Layout::nhwc, {64, channels, 56, 56});
        const Plan plan = make_plan(problem.geometry(), card);
        if (!can_launch(plan, card) || plan.blocks() < card.multiprocessors / 2 - 8)
          FAIL(problem.name() << " on " << card.multiprocessors << " multiprocessors: " << describe(plan));
      }
    }
  }
  SUCCEED();
}

TEST_CASE("batch norm: layouts that mean the same get the same plan") {
  const auto plan_for = [](Layout layout, std::array<std::int64_t, 4> dims, Mode mode) {
    return describe(
        make_plan(make_case(Pass::training, ElementType::f32, layout, dims, mode).geometry(), kHopperFacts));
  };
  const std::string rows = plan_for(Layout::nchw, {4096, 256, 1, 1}, Mode::spatial);
  CHECK(plan_for(Layout::nhwc, {16, 256, 16, 16}, Mode::spatial) == rows);
  CHECK(plan_for(Layout::nchw, {4096, 4, 8, 8}, Mode::per_activation) == rows);
}

}  // namespace
}  // namespace dnnshim::batch_norm::test
