#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/cards.h"
#include "ops/softmax/plan/geometry.h"

// Small problems that between them reach every kernel, edge and way of sharing a row.
namespace dnnshim::test {

struct Case {
  softmax::Problem problem;
  std::array<int, softmax::kMaxTensors> misalignment{};  // in elements, from a cache line

  softmax::Addresses addresses() const;
  std::int64_t span(int tensor) const;
  bool same_layouts() const;
  std::string name() const;

  // For each row, the offset of each of its elements; found without the planner's help.
  std::vector<std::vector<std::int64_t>> rows(int tensor) const;
};

// Row-major, with `pitch` spare elements after each run of the last dimension.
Strides strides_of(const Shape& shape, std::int64_t pitch = 0);

Case dense_case(softmax::Mode mode, std::initializer_list<std::int64_t> dims, ElementType type,
                softmax::Direction direction);

std::vector<Case> small_cases();

}  // namespace dnnshim::test
