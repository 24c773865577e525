#include "kernels/softmax/cases.h"

#include <algorithm>

#include "core/text.h"

namespace dnnshim::test {
namespace {

using softmax::Direction;
using softmax::Mode;

void add_cases(std::vector<Case>& cases, ElementType type, Direction direction) {
  const auto add = [&](Mode mode, std::initializer_list<std::int64_t> dims, int misalignment = 0) -> Case& {
    cases.push_back(dense_case(mode, dims, type, direction));
    cases.back().misalignment.fill(misalignment);
    return cases.back();
  };
  const auto pitch = [](Case& added, std::int64_t spare) {
    added.problem.strides.fill(strides_of(added.problem.shape, spare));
  };

  for (const int length : {1, 3, 10, 16, 21, 61, 64, 197})
    add(Mode::instance, {8000 / length + 13, length, 1});
  add(Mode::instance, {1, 10, 1}, 5);
  add(Mode::instance, {77, 24, 1}, 3);
  add(Mode::instance, {13, 1000, 1});
  add(Mode::instance, {12, 2051, 1}, 1);
  add(Mode::instance, {2, 8192, 1});
  add(Mode::instance, {2, 30011, 1}, 7);
  pitch(add(Mode::instance, {40, 1, 37}), 11);

  for (const int length : {2, 3, 8, 13, 21, 32}) add(Mode::channel, {2, length, 136});
  add(Mode::channel, {3, 5, 211});
  add(Mode::channel, {2, 3, 1301}, 1);
  add(Mode::channel, {31, 10, 7}, 2);
  add(Mode::channel, {2, 81, 132});
  add(Mode::channel, {2, 75, 101}, 3);
  add(Mode::channel, {2, 250, 7, 7});
  add(Mode::channel, {5, 1501, 3}, 1);
  add(Mode::channel, {1, 1100, 40});
  pitch(add(Mode::channel, {2, 50, 3, 21}), 3);

  pitch(add(Mode::instance, {13, 3, 4, 5}), 2);
  pitch(add(Mode::instance, {2, 7, 50, 31}), 1);
  add(Mode::instance, {14, 300, 1}).misalignment[1] = 1;
  add(Mode::instance, {12, 3, 4, 5}).problem.strides[softmax::kOutput] = {60, 1, 15, 3};
  add(Mode::channel, {2, 40, 4, 5}).problem.strides[1] = {800, 1, 200, 40};
  add(Mode::channel, {2, 3, 2, 3, 2, 3, 2, 3}).problem.strides[1] = {1, 2, 6, 12, 36, 72, 216, 432};
}

}  // namespace

softmax::Addresses Case::addresses() const {
  softmax::Addresses bytes{};
  for (int t = 0; t < problem.tensors(); ++t) bytes[t] = std::size_t(misalignment[t]) * size_of(problem.type);
  return bytes;
}

std::int64_t Case::span(int tensor) const {
  std::int64_t last = 0;
  for (int d = 0; d < problem.shape.rank; ++d)
    last += (problem.shape.dims[d] - 1) * problem.strides[tensor][d];
  return last + 1;
}

bool Case::same_layouts() const {
  for (int t = 1; t < problem.tensors(); ++t) {
    if (problem.strides[t] != problem.strides[0] || misalignment[t] != misalignment[0]) return false;
  }
  return true;
}

std::string Case::name() const {
  constexpr std::array kTypes{"f16", "bf16", "f32", "f64", "int8"};
  std::string text = concat(problem.direction == Direction::forward ? "forward " : "backward ",
                            kTypes.at(static_cast<std::size_t>(problem.type)),
                            problem.mode == Mode::instance ? " instance " : " channel ");
  for (int d = 0; d < problem.shape.rank; ++d) text += concat(d == 0 ? "" : "x", problem.shape.dims[d]);
  return text;
}

std::vector<std::vector<std::int64_t>> Case::rows(int tensor) const {
  const auto offsets_over = [&](bool along_row) {
    std::vector<std::int64_t> offsets{0};
    for (int d = problem.shape.rank - 1; d >= 0; --d) {
      if (problem.is_row_dimension(d) != along_row) continue;
      const std::size_t inner = offsets.size();
      for (std::int64_t i = 1; i < problem.shape.dims[d]; ++i) {
        for (std::size_t k = 0; k < inner; ++k)
          offsets.push_back(offsets[k] + i * problem.strides[tensor][d]);
      }
    }
    return offsets;
  };
  const std::vector<std::int64_t> positions = offsets_over(true);
  std::vector<std::vector<std::int64_t>> all;
  for (const std::int64_t start : offsets_over(false)) {
    for (std::int64_t& offset : all.emplace_back(positions)) offset += start;
  }
  return all;
}

Strides strides_of(const Shape& shape, std::int64_t pitch) {
  Strides strides{};
  std::int64_t stride = 1;
  for (int d = shape.rank - 1; d >= 0; --d) {
    strides[d] = stride;
    stride = stride * shape.dims[d] + (d == shape.rank - 1 ? pitch : 0);
  }
  return strides;
}

Case dense_case(Mode mode, std::initializer_list<std::int64_t> dims, ElementType type, Direction direction) {
  Case dense;
  dense.problem.direction = direction;
  dense.problem.mode = mode;
  dense.problem.type = type;
  dense.problem.shape.rank = static_cast<int>(dims.size());
  std::ranges::copy(dims, dense.problem.shape.dims.begin());
  dense.problem.strides.fill(strides_of(dense.problem.shape));
  return dense;
}

std::vector<Case> small_cases() {
  std::vector<Case> cases;
  for (const ElementType type : {ElementType::f32, ElementType::f16, ElementType::bf16, ElementType::f64}) {
    add_cases(cases, type, Direction::forward);
    add_cases(cases, type, Direction::backward);
  }
  add_cases(cases, ElementType::int8, Direction::forward);
  return cases;
}

}  // namespace dnnshim::test
