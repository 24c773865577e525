#pragma once

#include <span>
#include <string_view>

#include "ops/convolution/method.h"

// The rows of methods.def, and the choice among them. Nothing here needs CUDA.
namespace dnnshim::convolution {

struct Method {
  // A fallback is made for no class of layer, and seldom beats cuDNN.
  enum class Kind : std::uint8_t { direct, tensor_cores, fallback };

  std::string_view name;
  Demand (*demand)(const Problem&, const DeviceFacts&);
  Kind kind;

  constexpr bool has_tensor_cores() const { return kind == Kind::tensor_cores; }
};

std::span<const Method> methods();

struct Choice {
  std::size_t method = 0;     // its index in methods()
  std::size_t workspace = 0;  // as asked of a caller: the demand, and room to align it
  bool may_borrow = false;    // a modest workspace from our own pool, for a better method
};

// Caffe and the frameworks derived from it allow this much.
inline constexpr std::size_t kModestWorkspace = std::size_t{8} << 20;
inline constexpr std::size_t kAnyWorkspace = ~std::size_t{0};

// The best method from `first` on that takes the problem and can do with a workspace of this size.
Choice choose(const Problem& problem, const DeviceFacts& facts, std::size_t workspace = kAnyWorkspace,
              std::size_t first = 0);

// The best but for dense_split, which only speeds up the method after it. Its demand can rise as the batch
// falls.
Choice choose_unsplit(const Problem& problem, const DeviceFacts& facts,
                      std::size_t workspace = kAnyWorkspace);

}  // namespace dnnshim::convolution
