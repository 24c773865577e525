#include "observe/image_calls.h"

#include <algorithm>
#include <cmath>

#include "core/descriptors/local_norm.h"
#include "core/descriptors/pooling.h"
#include "core/descriptors/spatial_transformer.h"
#include "core/text.h"
#include "observe/descriptors.h"
#include "observe/layout.h"
#include "observe/problem_writer.h"
#include "observe/words.h"
#include "ops/pooling/problem.h"

namespace dnnshim::observe {
namespace {

bool is_forward(const Invocation& invocation) { return invocation.function.ends_with("Forward"); }

// The rank, batch, channels and type of the first tensor.
void require_same_planes(ProblemWriter& writer, const Call& call, std::string_view name) {
  const TensorUse& first = call.tensors.front();
  const TensorUse& other = writer.tensor(name);
  writer.require(writer.ok() && other.type == first.type && other.dims.size() == first.dims.size() &&
                 std::equal(first.dims.begin(), first.dims.begin() + 2, other.dims.begin()));
}

// One that no descriptor describes.
TensorUse packed_use(const char* name, const void* address, cudnnDataType_t type, Integers dims,
                     bool is_written) {
  Integers strides = packed_strides(dims);
  return {name, address, type, std::move(dims), std::move(strides), !is_written, is_written};
}

bool write_norm(ProblemWriter& writer, const Invocation& invocation) {
  const LocalNormDescriptor* norm = invocation.argument<cudnnLRNDescriptor_t>(1);
  if (norm == nullptr || invocation.argument<int>(2) != 0) return false;
  const LocalNormDescriptor usual;
  writer.field("window", concat(norm->window));
  writer.number("weight", norm->alpha, usual.alpha);
  writer.number("power", norm->beta, usual.beta);
  writer.number("k", norm->k, usual.k);
  return true;
}

}  // namespace

bool decode_pooling(const Invocation& invocation, Call& call) {
  const PoolingDescriptor* pooling = invocation.argument<cudnnPoolingDescriptor_t>(1);
  if (pooling == nullptr || pooling->rank < 1 || pooling->rank > kSpatialAxes ||
      static_cast<unsigned>(pooling->mode) > CUDNN_POOLING_MAX_DETERMINISTIC) {
    return false;
  }
  const bool forward = is_forward(invocation);
  const bool is_max = pooling->mode == CUDNN_POOLING_MAX || pooling->mode == CUDNN_POOLING_MAX_DETERMINISTIC;
  ProblemWriter writer(invocation, call, forward ? "pooling_forward" : "pooling_backward");
  call.fields = descriptor_fields(invocation, 1, "pooling");
  writer.word("nan", "skip|propagate", pooling->nan, "skip");
  if (forward) {
    writer.input("x", 3);
    writer.output("y", 6);
  } else {
    // The first tensor gives `dims`.
    is_max ? writer.input("x", 7) : writer.output("dx", 10);
    writer.input("dy", 5);
    if (is_max) writer.output("dx", 10);
    writer.require(writer.tensor("dx").dims == call.tensors.front().dims);
    require_same_planes(writer, call, "dx");
  }
  const char* pooled = forward ? "y" : "dy";
  require_same_planes(writer, call, pooled);
  Integers natural = call.tensors.front().dims;
  if (!writer.ok() || std::ssize(natural) != pooling->rank + 2) return false;
  for (int a = 0; a < pooling->rank; ++a) {
    const pooling::Axis axis{static_cast<int>(natural[a + 2]),
                             static_cast<int>(writer.tensor(pooled).dims[a + 2]), pooling->window[a],
                             pooling->padding[a], pooling->stride[a]};
    writer.require(axis.is_countable());
    natural[a + 2] = pooling::windows_that_fit(axis.input, axis.window, axis.pad, axis.stride);
  }
  writer.place_and_blend(forward ? "y" : "dx", 2, forward ? 5 : 9);
  writer.field(concat(pooled, ".dims"), joined(writer.tensor(pooled).dims), joined(natural));
  return writer.finish();
}

bool decode_lrn(const Invocation& invocation, Call& call) {
  const bool forward = is_forward(invocation);
  ProblemWriter writer(invocation, call, forward ? "lrn_forward" : "lrn_backward");
  if (!write_norm(writer, invocation)) return false;
  writer.input("x", forward ? 4 : 8);
  if (!forward) writer.input("dy", 6);
  writer.output(forward ? "y" : "dx", forward ? 7 : 11);
  writer.require_alike();
  // Above rank 5 the harness needs spatial dimensions that merge.
  for (const TensorUse& tensor : call.tensors)
    writer.require(writer.ok() && (tensor.dims.size() <= 5 || layout_word(tensor).starts_with('n')));
  writer.place_and_blend(forward ? "y" : "dx", 3, forward ? 6 : 10, forward ? "x" : "dy");
  return writer.finish();
}

bool decode_divisive_norm(const Invocation& invocation, Call& call) {
  const bool forward = is_forward(invocation);
  ProblemWriter writer(invocation, call, forward ? "divisive_norm_forward" : "divisive_norm_backward");
  if (!write_norm(writer, invocation)) return false;
  writer.input("x", 4);
  writer.output(forward ? "y" : "dx", forward ? 10 : 11);
  writer.end_placed_tensors();
  if (invocation.argument<const void*>(6) != nullptr) {
    writer.field("means", "unit");
    writer.input("means", 4, 6);
  }
  if (!forward) writer.input("dy", 4, 7);
  if (!forward && invocation.argument<void*>(13) != nullptr) {
    writer.field("dmeans", "yes");
    writer.output("dmeans", 11, 13);
  }
  writer.require_alike();
  const std::size_t rank = call.tensors.front().dims.size();
  writer.require(rank == 4 || rank == 5);
  writer.place_and_blend(forward ? "y" : "dx", 3, forward ? 9 : 10, forward ? "x" : "");
  writer.tensor("dmeans").is_read = writer.tensor("dx").is_read;
  return writer.finish();
}

bool decode_grid_generator(const Invocation& invocation, Call& call) {
  const SpatialTransformerDescriptor* transformer =
      invocation.argument<cudnnSpatialTransformerDescriptor_t>(1);
  if (transformer == nullptr || transformer->rank != 4) return false;
  const Integers dims{transformer->dims[0], std::max(transformer->dims[1], 1), transformer->dims[2],
                      transformer->dims[3]};
  if (std::ranges::min(dims) < 1) return false;
  const bool forward = is_forward(invocation);
  ProblemWriter writer(invocation, call, forward ? "grid_generator_forward" : "grid_generator_backward");
  const Integers theta{dims[0], 2, 3};
  const Integers grid{dims[0], dims[2], dims[3], 2};
  writer.add(packed_use(forward ? "theta" : "dgrid", invocation.argument<const void*>(2), transformer->type,
                        forward ? theta : grid, false));
  writer.add(packed_use(forward ? "grid" : "dtheta", invocation.argument<void*>(3), transformer->type,
                        forward ? grid : theta, true));
  writer.field("type", type_word(transformer->type));
  writer.field("dims", joined(dims));
  return writer.finish();
}

bool decode_sampler(const Invocation& invocation, Call& call) {
  const bool forward = is_forward(invocation);
  ProblemWriter writer(invocation, call, forward ? "sampler_forward" : "sampler_backward");
  const char* sampled = forward ? "y" : "dy";
  writer.input("x", 3);
  forward ? writer.output("y", 7) : writer.input("dy", 9);
  if (!forward) {
    writer.output("dx", 6);
    writer.require(writer.tensor("dx").dims == writer.tensor("x").dims);
    require_same_planes(writer, call, "dx");
  }
  require_same_planes(writer, call, sampled);
  const Integers dims = writer.tensor(sampled).dims;
  if (!writer.ok() || dims.size() != 4) return false;
  writer.end_placed_tensors();
  const cudnnDataType_t type = call.tensors.front().type;
  const Integers grid{dims[0], dims[2], dims[3], 2};
  writer.add(packed_use("grid", invocation.argument<const void*>(forward ? 5 : 11), type, grid, false));
  writer.place_and_blend(forward ? "y" : "dx", 2, forward ? 6 : 5);
  writer.field(concat(sampled, ".dims"), joined(dims), joined(call.tensors.front().dims));
  if (!forward) {
    writer.add(packed_use("dgrid", invocation.argument<void*>(13), type, grid, true));
    writer.scalar("grid_alpha", 8, 1);
    call.tensors.back().is_read = writer.scalar("grid_beta", 12, 0) != 0;
  }
  return writer.finish();
}

}  // namespace dnnshim::observe
