#include <bit>

#include "graph/convolution_words.h"
#include "ops/convolution/fields.h"
#include "replay/convolution_problem.h"

namespace dnnshim::harness {
namespace {

using namespace convolution;

// What frameworks state for memory from an allocator.
constexpr std::int64_t kStatedAlignment = 32;

}  // namespace

graph::Description graph_of(const ConvolutionProblem& problem) {
  const convolution::Problem& call = problem.given_to_library;
  const graph::ConvolutionWords& words = graph::words_of(call.direction);
  const auto scalar = [&](int name, double value) {
    return graph::Attribute{name,
                            call.compute_type == ElementType::f64 ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT,
                            {std::bit_cast<std::int64_t>(value)}};
  };
  std::vector<graph::Node> nodes;
  graph::Node operation{words.descriptor, {scalar(words.alpha, call.alpha), scalar(words.beta, call.beta)}};
  const auto add_part = [&](int name, graph::Node node) {
    operation.attributes.push_back({name, CUDNN_TYPE_BACKEND_DESCRIPTOR, {std::ssize(nodes)}});
    nodes.push_back(std::move(node));
  };
  for (int t = 0; t < kTensors; ++t) {
    const Shape shape = call.shape(t);
    const std::int64_t offset = problem.tensors[problem.position_of(t)].misalignment * size_of(call.type);
    const std::int64_t alignment = 1 << std::countr_zero<std::uint64_t>(offset | kStatedAlignment);
    add_part(
        words.tensors[t],
        {CUDNN_BACKEND_TENSOR_DESCRIPTOR,
         {{CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, {cudnn_type(call.type)}},
          {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, dims_of(shape)},
          {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, {&call.strides[t][0], &call.strides[t][shape.rank]}},
          {CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, {1 + problem.position_of(t)}},
          {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, {alignment}}}});
  }
  graph::Node geometry{
      CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
      {{CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, {cudnn_type(call.compute_type)}},
       {CUDNN_ATTR_CONVOLUTION_CONV_MODE,
        CUDNN_TYPE_CONVOLUTION_MODE,
        {call.flips_filter ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION}},
       {CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, {call.axis_count}}}};
  for (const auto& [name, member] : graph::kAxisAttributes)
    geometry.attributes.push_back({name, CUDNN_TYPE_INT64, along_axes(call, member)});
  add_part(words.geometry, geometry);
  nodes.push_back(operation);
  nodes.push_back({CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
                   {{CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, {std::ssize(nodes) - 1}},
                    {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, {0}}}});
  return {nodes};
}

}  // namespace dnnshim::harness
