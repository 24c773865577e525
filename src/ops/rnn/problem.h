#pragma once

#include <cmath>
#include <cstdint>
#include <span>

#include "core/dropout_generator.h"
#include "core/element_type.h"
#include "ops/rnn/network.h"

namespace dnnshim::rnn {

enum class Pass : std::uint8_t { inference, training, backward_data, backward_weights };

// In the order of cudnnRNNDataLayout_t.
enum class Layout : std::uint8_t { time_major, packed, batch_major };

// The bounds of an LSTM's cell state.
struct Clip {
  bool is_on = false;
  bool keeps_nan = true;  // or else NaN becomes the lower bound
  double lowest = -HUGE_VAL;
  double highest = HUGE_VAL;
};

// A call that passed its checks, less its pointers.
struct Problem {
  Network network{};
  Pass pass = Pass::inference;
  ElementType type = ElementType::f32;
  Layout layout = Layout::time_major;
  int steps = 0;
  int batch = 0;
  Clip clip{};
  double dropout = 0;  // 0 in inference, and with one layer
  bool allows_tensor_cores = false;
  bool names_persistent_algorithm = false;
  bool adds_gradient = true;
  double fill = 0;  // of the padding of y

  constexpr std::int64_t rows() const { return std::int64_t{steps} * batch; }
  constexpr std::int64_t state_rows() const {
    return std::int64_t{batch} * network.layers * network.directions;
  }
};

// What a call does not have is null, and a null state is zeros.
struct Operands {
  std::span<const int> lengths{};
  const int* device_lengths = nullptr;  // take the place of the others, unless the layout is packed
  const void* x = nullptr;
  const void* w = nullptr;
  const void* hx = nullptr;
  const void* cx = nullptr;
  void* y = nullptr;
  void* hy = nullptr;
  void* cy = nullptr;
  const void* dy = nullptr;
  const void* dhy = nullptr;
  const void* dcy = nullptr;
  void* dx = nullptr;
  void* dhx = nullptr;
  void* dcx = nullptr;
  void* dw = nullptr;
  void* workspace = nullptr;
  void* reserve = nullptr;
  DropoutGenerator* generator = nullptr;
  std::uint64_t seed = 0;  // of the masks, if there is no generator: JAX trains with no states
};

}  // namespace dnnshim::rnn
