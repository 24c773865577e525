#pragma once

#include <algorithm>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "core/tensor_argument.h"
#include "ops/reduction/plan/plan.h"

// Reductions for the tests of plans and of kernels.
namespace dnnshim::test::reductions {

using namespace dnnshim::reduction;

// `order` lists the dimensions from the innermost, and `gap` follows the innermost.
inline Strides strides_in(const Shape& shape, const std::vector<int>& order, int gap = 0) {
  Strides strides{};
  std::int64_t stride = 1;
  for (const int d : order) {
    strides[d] = stride;
    stride = stride * shape.dims[d] + std::exchange(gap, 0);
  }
  return strides;
}

inline Shape result_shape(const Problem& problem) {
  Shape shape = problem.shape;
  for (int d = 0; d < shape.rank; ++d) shape.dims[d] = problem.reduces(d) ? 1 : shape.dims[d];
  return shape;
}

inline std::int64_t span(const Shape& shape, const Strides& strides) {
  std::int64_t elements = 1;
  for (int d = 0; d < shape.rank; ++d) elements += (shape.dims[d] - 1) * strides[d];
  return elements;
}

inline std::vector<int> nchw_order(int rank) {
  std::vector<int> order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  return order;
}

inline Problem packed(Operator op, ElementType type, const Shape& shape, unsigned reduced_dimensions) {
  Problem problem{
      .op = op, .a_type = type, .c_type = type, .shape = shape, .reduced_dimensions = reduced_dimensions};
  problem.a_strides = strides_in(shape, nchw_order(shape.rank));
  problem.c_strides = strides_in(result_shape(problem), nchw_order(shape.rank));
  return problem;
}

// Numbers in turn go through every operator in every type.
inline Problem random_problem(std::mt19937& random, int number, std::int64_t most_elements) {
  const std::vector<int> kinds[] = {
      {1, 2, 3, 5}, {8, 16, 24}, {8, 16, 64}, {1, 3, 7, 8, 33, 64, 200, 1000, 4099}};
  const std::size_t kind = std::min<std::size_t>(random() % 7, 3);
  Shape shape{kind == 0 ? 8 : 4};
  for (int d = shape.rank - 1; d >= 0; --d) {
    shape.dims[d] = std::min<std::int64_t>(kinds[kind][random() % kinds[kind].size()], most_elements);
    most_elements /= shape.dims[d];
  }
  Problem problem = packed(static_cast<Operator>(number % 9), static_cast<ElementType>(number % 5), shape,
                           random() % (1U << shape.rank));
  std::vector<int> order = nchw_order(shape.rank);
  if (random() % 3 == 0) std::shuffle(order.begin(), order.end(), random);
  problem.a_strides = strides_in(shape, order, random() % 4 == 0 ? 1 << random() % 4 : 0);
  if (random() % 4 == 0) problem.c_strides = strides_in(result_shape(problem), order, 1);
  if (random() % 6 == 0 && !problem.computes_in_double()) problem.c_type = ElementType::f32;
  problem.has_indices = selects(problem.op) && random() % 4 != 0;
  problem.propagates_nan = random() % 2 == 0;
  return problem;
}

// For planning alone.
inline Operands pointers_apart(const Problem& problem, int misalignment) {
  const auto at = [](std::uintptr_t address) { return reinterpret_cast<void*>(address); };
  return {at((std::uintptr_t{1} << 44) + misalignment * size_of(problem.a_type)), at(1 << 20), at(1 << 10)};
}

inline std::string describe(const Problem& problem, const Plan& plan) {
  return concat("operator ", problem.op, " type ", problem.a_type, " ", to_text(problem.shape), " strides ",
                to_text({problem.shape.rank, problem.a_strides}), " reduced ", problem.reduced_dimensions,
                ": ", name_of(plan), " ", plan.lanes.value(), " by ", plan.depth.value(), " in ",
                plan.splits);
}

// The chosen plan, and some of every access that the problem allows.
inline std::vector<Plan> plans_for(const Geometry& geometry) {
  std::vector<Plan> plans{build_plan(geometry, choose(geometry, kHopperFacts)).value()};
  for (const Access access :
       {Access::rows, Access::ragged_rows, Access::columns, Access::scattered, Access::general}) {
    for (const Choice& choice : {Choice{access, 64, 1, 1},
                                 {access, 8, 4, 3},
                                 {access, 3, 50, 2},
                                 {access, 2, 256, 1},
                                 {access, 32, 1, 300}}) {
      if (const std::optional<Plan> plan = build_plan(geometry, choice)) plans.push_back(*plan);
    }
  }
  return plans;
}

}  // namespace dnnshim::test::reductions
