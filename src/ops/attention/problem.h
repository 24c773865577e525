#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "core/element_type.h"

// O = dropout(softmax(masks(scale * Q K' + bias + slope * (key - query)))) V, and its gradients.
namespace dnnshim::attention {

inline constexpr int kWidestHead = 256;

// Limits queries and keys, so that no sum of a position, a length and a bound leaves an int.
inline constexpr int kLongestSequence = 1 << 26;
inline constexpr int kUnbounded = 1 << 29;

enum Port : std::uint8_t {
  // In the problem's type.
  kQ,
  kK,
  kV,
  kO,
  kBias,
  kDo,
  kDq,
  kDk,
  kDv,
  kDbias,  // or in f32
  // In f32. The first three have an element for each row, and the others for each head.
  kStatistics,
  kMaximum,
  kSum,
  kSlopes,
  kSinks,
  // In int32.
  kKeyPages,
  kValuePages,
  kQueryLengths,
  kKeyLengths,
  // In int64 or int32.
  kSeed,
  kOffset,
  kPorts
};

// Batch x heads x rows x columns, with adjoining columns. A stride of 0 broadcasts.
struct Tensor {
  void* data = nullptr;
  std::int64_t batch_stride = 0;
  std::int64_t head_stride = 0;
  int row_stride = 0;
  bool is_used = false;
  bool is_int32 = false;

  // A ragged tensor's batch entries start at these. Rows past an entry's end read as 0, and are not written.
  bool has_wide_offsets = false;  // int64, not int32
  const void* offsets = nullptr;
  std::int64_t offset_multiplier = 1;

  bool operator==(const Tensor&) const = default;
};

// A paged cache has pages where other tensors have batch entries.
struct Pages {
  int count = 0;
  int rows = 1;
};

// Keeps the scores with left <= key - query <= right, and replaces the others.
struct Mask {
  int left = -kUnbounded;
  int right = kUnbounded;
  bool adds_key_length = false;  // to both bounds
  bool subtracts_query_length = false;
  bool hides_padded_queries = false;
  bool hides_padded_keys = false;
  float fill = -INFINITY;
};

// A fill this low stands for -inf. Older frontends mask with the lowest float, or with -2^30.
inline constexpr float kHighestMaskingFill = -1e9F;

inline constexpr int kMostMasks = 6;

struct Problem {
  ElementType type = ElementType::f16;
  bool is_backward = false;
  int batch = 1;
  int heads = 1;
  int key_heads = 1;
  int value_heads = 1;
  int queries = 1;
  int keys = 1;
  int width = 8;
  int value_width = 8;
  std::array<Tensor, kPorts> tensors{};

  Pages key_pages;
  Pages value_pages;
  bool has_cumulative_query_lengths = false;
  bool has_cumulative_key_lengths = false;
  bool may_outgrow_queries = false;  // a length may pass `queries`
  bool has_dropout = false;
  std::uint32_t keep_threshold = 0;  // see dropout_mask.h
  int dbias_batch = 1;               // dBias is summed over a dimension that is 1
  int dbias_heads = 1;
  bool has_f32_dbias = false;

  // The rest may change with each call, and no plan depends on it.
  std::array<Mask, kMostMasks> masks{};  // in the order in which they apply
  int mask_count = 0;
  int masks_before_statistics = kMostMasks;  // the backward pass applies the others to score - statistic
  std::uint64_t seed = 0;                    // unless it is a tensor
  std::uint64_t offset = 0;
  float scale = 1;
  float statistics_factor = 1;  // of the forward pass's log(sum(exp(score)))
  float value_factor = 1;       // of O, or of dV

  // dS = score_factor * P * (dp_factor * dropout(dO V') - delta_factor * sum(dO * O)), and likewise dBias.
  float score_factor = 1;
  float dbias_factor = 1;
  float dp_factor = 1;
  float delta_factor = 1;

  constexpr bool has(Port port) const { return tensors[port].is_used; }

  // The port is Q, K, V, O or one of their gradients.
  constexpr int heads_of(Port port) const {
    return port == kK || port == kDk ? key_heads : port == kV || port == kDv ? value_heads : heads;
  }
  constexpr int width_of(Port port) const {
    return port == kQ || port == kK || port == kDq || port == kDk ? width : value_width;
  }
};

}  // namespace dnnshim::attention
