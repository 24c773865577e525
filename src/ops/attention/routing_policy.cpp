#include "ops/attention/routing_policy.h"

#include <algorithm>

#include "core/integer_math.h"

namespace dnnshim::attention {
namespace {

// Each is for keys and queries of these lengths, with no bias and no lengths of its own.
struct FasterClass {
  bool is_backward;
  bool is_banded;
  int least_width;
  int most_width;
  int shortest;
  int longest;
};

constexpr FasterClass kFasterClasses[] = {
    {false, false, 32, 64, 32, 64},
    {false, true, 32, 64, 32, 64},
    {false, false, 40, 64, 768, kLongestSequence},
    {false, true, 64, 64, 8192, kLongestSequence},
    {false, false, 256, 256, 2048, kLongestSequence},
    {false, true, 256, 256, 2048, kLongestSequence},
    {true, false, 64, 64, 64, 768},
    {true, false, 128, 128, 64, 768},
    {true, true, 64, 64, 64, 2048},
    {true, true, 128, 128, 64, 1024},
};

// They were measured with tiles for several rounds of the GPU.
bool fills_gpu(const Problem& problem, const DeviceFacts& facts) {
  constexpr int kRounds = 4;
  const std::int64_t tiles = problem.is_backward ? ceil_div(problem.keys, 128) * problem.key_heads
                                                 : ceil_div(problem.queries, 128) * problem.heads;
  return tiles * problem.batch >= std::int64_t{kRounds} * facts.multiprocessors;
}

}  // namespace

bool gains_from_any_order(const Problem& problem) {
  const int length = std::min(problem.queries, problem.keys);
  if (problem.has_dropout) return length >= 1024;
  return length >= (std::max(problem.width, problem.value_width) <= 64 ? 4096 : 8192);
}

bool beats_cudnn(const Problem& problem, bool is_banded, bool runs_on_wgmma, const DeviceFacts& facts) {
  if (facts.tensor_cores != TensorCores::hopper || problem.has_dropout) return false;
  // At these lengths cuDNN's dQ is NaN when all scores are very negative.
  if (problem.is_backward && problem.keys % 128 == 64) return true;
  if (std::ranges::any_of(
          std::array{kBias, kSlopes, kSinks, kKeyPages, kValuePages, kQueryLengths, kKeyLengths},
          [&](Port port) { return problem.has(port); }))
    return false;
  // Such a cache grows by a key at each call, and cuDNN takes 45 ms to plan each new length.
  if (is_decoding(problem)) return true;
  return runs_on_wgmma && problem.width == problem.value_width && fills_gpu(problem, facts) &&
         std::ranges::any_of(kFasterClasses, [&](const FasterClass& row) {
           return row.is_backward == problem.is_backward && row.is_banded == is_banded &&
                  problem.width >= row.least_width && problem.width <= row.most_width &&
                  std::min(problem.queries, problem.keys) >= row.shortest &&
                  std::max(problem.queries, problem.keys) <= row.longest;
         });
}

}  // namespace dnnshim::attention
