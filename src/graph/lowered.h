#pragma once

#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "core/status.h"
#include "graph/description.h"
#include "graph/gathers.h"
#include "graph/tensors.h"

// A graph as typed values in data-flow order, for the engines and the interpreter. Norms, softmax, masks and
// attention are spelt out in the few operations here, so a graph means the same however a client wrote it.
namespace dnnshim::graph {

using ValueId = int;
inline constexpr ValueId kAbsent = -1;

// A tensor that needs an address in the variant pack.
struct Binding {
  std::int64_t uid = 0;
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  std::int64_t elements = 0;
  bool is_by_value = false;  // one element, in host memory
};

struct Input {
  int binding = 0;
  Strides strides{};
};

// Its one input is the table of offsets.
struct RaggedInput {
  int binding = 0;
  Raggedness raggedness;
};

struct Constant {
  Scalar bits;  // of the value's type
};

// Each element's coordinate along an axis.
struct Index {
  int axis = 0;
};

// Over the dimensions that are 1 in the result.
struct Reduce {
  int mode = CUDNN_POINTWISE_ADD;  // one that combine() takes
};

// Inputs: A, B, and the overrides of M, N and K, which may be absent. A batch dimension of A or B may divide
// the result's, whose neighbours then share a matrix.
struct Matmul {
  double padding = 0;  // outside the overrides
};

// Inputs: the problem's tensors, of which the output is absent. Only the problem's geometry is set.
struct Convolve {
  convolution::Problem problem;
};

// Keeps the row-major order.
struct Reshape {};

struct Transpose {
  std::array<int, kMaxRank> source_axes{};
};

struct Slice {
  Coordinates starts{};
  Coordinates steps{};
};

struct Concatenate {
  int axis = 0;
};

// The inputs of a Formula broadcast, and one of a single element may have any rank. Those of Random are its
// seed and offset.
using Operation = std::variant<Input, RaggedInput, Constant, Index, Random, Formula, Reduce, Matmul, Convolve,
                               Reshape, Transpose, Slice, Concatenate, PagedLoad, Resample>;

struct Value {
  Operation operation;
  Shape shape;
  std::vector<ValueId> inputs = {};
  cudnnDataType_t type = CUDNN_DATA_FLOAT;          // to which it may be rounded
  cudnnDataType_t compute_type = CUDNN_DATA_FLOAT;  // the least precision that its arithmetic may have
  Strides stated_strides = {};                      // a hint for laying it out; all 0 if there is none
  bool is_index = false;                            // made of coordinates, lengths and scalars alone

  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&operation);
  }
  bool has_mode(int mode) const { return as<Formula>() != nullptr && as<Formula>()->mode == mode; }
  bool is_view() const { return as<Reshape>() || as<Transpose>() || as<Slice>(); }
};

struct Output {
  ValueId value = kAbsent;
  int binding = 0;
  Raggedness layout;          // only its strides, the first too, unless there are offsets
  ValueId offsets = kAbsent;  // of a ragged tensor
};

// Describes a graph that is one norm, which is easier to match as it was stated.
struct LoneNorm {
  std::int64_t mode = 0;
  bool is_backward = false;
  bool is_training = false;
  Shape statistics;
  std::map<int, GraphTensor> tensors = {};  // those that are not virtual, by attribute
};

// Every value and binding is needed by an output.
struct Lowered {
  std::vector<Binding> bindings;
  std::vector<Value> values;
  std::vector<Output> outputs;

  // Whether it makes or uses a dropout mask or a pooling index, which only our own engines agree on.
  bool has_private_state = false;

  std::optional<LoneNorm> norm = {};

  // Whether the client has announced that executions may have other sizes.
  bool has_dynamic_shapes = false;

  template <class Kind>
  bool has() const {
    for (const Value& value : values) {
      if (value.as<Kind>() != nullptr) return true;
    }
    return false;
  }
};

// BAD_PARAM for a graph that cuDNN does not finalise, and NOT_SUPPORTED for one that we cannot run.
Status lower(const Description& description, Lowered& lowered);

// The same BAD_PARAM for one operation, the last node. Never NOT_SUPPORTED.
Status check_operation(const Description& description);

// Drops what no output needs, such as an addend whose factor is 0, so that it needs no address either.
Lowered without_unused(const Lowered& all);

// Dimensions from the largest stride to the smallest. Ties keep their order.
std::array<int, kMaxRank> axes_by_stride(const Shape& shape, const Strides& strides);

}  // namespace dnnshim::graph
