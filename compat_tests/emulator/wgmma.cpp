#include "emulator/wgmma.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <vector>

#include "core/small_float.h"
#include "emulator/tf32.h"
#include "emulator/threads.h"

namespace dnnshim::emulator {
namespace {

// One row of A, or one column of B.
using Line = std::array<float, 16>;

struct Started {
  Wgmma instruction;
  std::array<Line, 2> rows;  // if A is in registers
  std::size_t batch;
};

struct Unit {
  std::size_t block = 0;
  std::size_t batch = 0;
  bool is_in_batch = false;
  std::deque<Started> started;
  std::map<const float*, std::vector<float>> sums;  // while they are in flight
};

Unit& of_thread() {
  static std::array<Unit, 1024> units;
  Unit& unit = units.at(threadIdx.x);
  if (unit.block != block_serial()) unit = {block_serial(), 0, false, {}, {}};
  return unit;
}

float value_of(ElementType type, unsigned bits) {
  static const std::vector<float> halves = [] {
    std::vector<float> all(1 << 16);
    for (std::size_t i = 0; i < all.size(); ++i)
      all[i] = static_cast<float>(std::bit_cast<Half>(static_cast<std::uint16_t>(i)));
    return all;
  }();
  if (type == ElementType::f16) return halves[bits & 0xffff];
  return std::bit_cast<float>(type == ElementType::f32 ? bits & kTf32Bits : bits << 16);
}

Line read_line(ElementType type, std::uint64_t descriptor, bool is_transposed, int index) {
  const auto field = [&](int first_bit) { return static_cast<int>(descriptor >> first_bit & 0x3fff) * 16; };
  const int start = field(0);
  const int leading = field(16);
  const int stride = field(32);
  const int size = size_of(type);
  const int row_bytes = std::array{0, 128, 64, 32}[descriptor >> 62];
  if (row_bytes == 0 || (descriptor >> 46 & 0xffff) != 0)
    fail("only swizzles with no base offset are emulated");
  if (start % (8 * row_bytes) >= row_bytes) fail("an operand starts inside a group of rows");
  if (is_transposed && size != 2) fail("only 16-bit operands can be transposed");
  const int row_length = row_bytes / size;
  Line line{};
  for (int k = 0; k < 32 / size; ++k) {
    const int address = start + (is_transposed ? index / row_length * leading + index % row_length * size +
                                                     k / 8 * stride + k % 8 * row_bytes
                                               : index / 8 * stride + index % 8 * row_bytes + k * size);
    if (address >= current_launch().shared_bytes) fail("an operand leaves shared memory");
    unsigned bits = 0;
    std::memcpy(&bits, shared_memory() + (address ^ address / 128 % (row_bytes / 16) * 16), sizeof bits);
    line[k] = value_of(type, bits);
  }
  return line;
}

std::array<Line, 2> gather_rows(ElementType type, const std::array<unsigned, 4>& fragment) {
  const int per_register = 4 / size_of(type);
  const auto& lanes = exchange_in_warp(fragment);
  std::array<Line, 2> rows{};
  for (int r = 0; r < 4; ++r) {
    for (int k = 0; k < 4 * per_register; ++k) {
      const unsigned bits = lanes[lane() / 4 * 4 + k / per_register][r] >> k % per_register * 16;
      rows[r % 2][r / 2 * 4 * per_register + k] = value_of(type, bits);
    }
  }
  return rows;
}

void multiply(Started& started, std::vector<float>& sums) {
  const Wgmma& instruction = started.instruction;
  if (const auto* descriptor = std::get_if<std::uint64_t>(&instruction.a)) {
    const int row = static_cast<int>(threadIdx.x) / kWarpThreads % 4 * 16 + lane() / 4;
    for (int r = 0; r < 2; ++r)
      started.rows[r] = read_line(instruction.type, *descriptor, instruction.is_a_transposed, row + 8 * r);
  }
  for (int c = 0; c < std::ssize(sums) / 2; ++c) {
    const Line column = read_line(instruction.type, instruction.b, instruction.is_b_transposed,
                                  c / 2 * 8 + lane() % 4 * 2 + c % 2);
    for (int r = 0; r < 2; ++r) {
      float product = 0;
      for (std::size_t k = 0; k < column.size(); ++k) product += started.rows[r][k] * column[k];
      float& sum = sums[c / 2 * 4 + r * 2 + c % 2];
      sum = instruction.adds ? sum + product : product;
    }
  }
}

}  // namespace

void start_wgmma_batch() {
  wait_for_warp();
  of_thread().is_in_batch = true;
}

void start_wgmma(const Wgmma& instruction) {
  Unit& unit = of_thread();
  if (!unit.is_in_batch) fail("a WGMMA has no fence before it");
  Started started{instruction, {}, unit.batch};
  if (const auto* fragment = std::get_if<1>(&instruction.a))
    started.rows = gather_rows(instruction.type, *fragment);
  const std::span<float> sums = instruction.sums;
  std::vector<float>& in_flight = unit.sums.try_emplace(sums.data(), sums.begin(), sums.end()).first->second;
  std::ranges::fill(sums, NAN);
  if (!current_launch().is_reversed) multiply(started, in_flight);
  unit.started.push_back(started);
}

void end_wgmma_batch() {
  ++of_thread().batch;
  of_thread().is_in_batch = false;
}

void finish_wgmma_batches(std::size_t pending) {
  wait_until([] { return true; });
  Unit& unit = of_thread();
  while (!unit.started.empty() && unit.started.front().batch + pending < unit.batch) {
    const std::span<float> sums = unit.started.front().instruction.sums;
    std::vector<float>& in_flight = unit.sums.at(sums.data());
    if (current_launch().is_reversed) multiply(unit.started.front(), in_flight);
    unit.started.pop_front();
    const auto adds_to_them = [&](const Started& later) {
      return later.instruction.sums.data() == sums.data();
    };
    if (std::ranges::any_of(unit.started, adds_to_them)) continue;
    std::ranges::copy(in_flight, sums.begin());
    unit.sums.erase(sums.data());
  }
}

}  // namespace dnnshim::emulator
