#include "observe/graph/convolution_call.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/text.h"
#include "observe/graph/convolution_words.h"
#include "observe/graph/text.h"
#include "observe/graph/vocabulary.h"

namespace dnnshim::observe::graph {
namespace {

using namespace convolution;

// Tensors aligned to this many bytes are all alike to an engine.
constexpr std::int64_t kFullAlignment = 16;

bool all_between(const Integers& values, std::int64_t lowest, std::int64_t highest) {
  return std::all_of(values.begin(), values.end(),
                     [&](auto value) { return value >= lowest && value <= highest; });
}

// Only the geometry is filled in. Nothing if the tensors disagree with it, or a problem string cannot hold
// them.
std::optional<Problem> geometry_of(const StatedConvolution& stated) {
  const GraphTensor& image = stated.tensors[kImage];
  const GraphTensor& filter = stated.tensors[kFilter];
  const std::size_t axes = stated.strides.size();
  if (axes < 1 || axes > kMaxAxes) return std::nullopt;
  for (const GraphTensor& tensor : stated.tensors) {
    if (tensor.type != image.type || !is_floating(tensor.type) || tensor.dims.size() != axes + 2 ||
        !tensor.is_nested() || tensor.is_by_value || !all_between(tensor.dims, 1, INT32_MAX))
      return std::nullopt;
    for (std::size_t d = 0; d < tensor.dims.size(); ++d) {
      if (tensor.dims[d] > 1 && tensor.strides[d] > INT32_MAX) return std::nullopt;
    }
  }
  for (const Integers* list : {&stated.pads_before, &stated.pads_after, &stated.strides, &stated.dilations}) {
    const bool is_padding = list == &stated.pads_before || list == &stated.pads_after;
    if (list->size() != axes || !all_between(*list, is_padding ? 0 : 1, INT32_MAX)) return std::nullopt;
  }

  Problem problem;
  problem.batch = image.dims[0];
  problem.channels = image.dims[1];
  problem.filters = filter.dims[0];
  problem.groups = std::max<std::int64_t>(problem.channels / filter.dims[1], 1);
  problem.axis_count = static_cast<int>(axes);
  for (std::size_t a = 0; a < axes; ++a) {
    problem.axes[a] = {image.dims[2 + a],   filter.dims[2 + a],    stated.strides[a],
                       stated.dilations[a], stated.pads_before[a], stated.pads_after[a]};
  }
  if (problem.channels % problem.groups != 0 || problem.filters % problem.groups != 0) return std::nullopt;
  for (int t = 0; t < kTensors; ++t) {
    const Integers& dims = stated.tensors[t].dims;
    if (!std::equal(dims.begin(), dims.end(), problem.shape(t).dims.begin())) return std::nullopt;
  }
  return problem;
}

// Engines tell layouts apart by the strides of dimensions of 1 too, so those are kept where they can be.
std::string strides_text(const GraphTensor& tensor, const Shape& shape, bool prefers_channels_last) {
  for (const bool channels_last : {prefers_channels_last, !prefers_channels_last}) {
    const Strides packed = layout_strides(shape, channels_last);
    if (std::equal(tensor.strides.begin(), tensor.strides.end(), packed.begin())) {
      return channels_last ? "nhwc" : "nchw";
    }
  }
  Integers strides = tensor.strides;
  for (std::int64_t& stride : strides) stride = std::clamp<std::int64_t>(stride, 1, INT32_MAX);
  return sizes_text(strides);
}

std::string fields_of(const StatedConvolution& stated, const Problem& problem) {
  const GraphTensor& image = stated.tensors[kImage];
  const bool channels_last = strides_text(image, problem.shape(kImage), false) == "nhwc";
  const std::string layout = channels_last ? "nhwc" : "nchw";
  std::string fields =
      concat(" type=", word_for(data_type_words(), image.type), " dims=", sizes_text(image.dims),
             " layout=", layout, " filters=", problem.filters,
             " window=", sizes_text(std::span(stated.tensors[kFilter].dims).subspan(2)));
  const auto add = [&](bool wanted, std::string_view key, const auto& value) {
    if (wanted) fields += concat(" ", key, "=", value);
  };
  add(!all_between(stated.pads_before, 0, 0), "pad", sizes_text(stated.pads_before));
  add(stated.pads_after != stated.pads_before, "pad_after", sizes_text(stated.pads_after));
  add(!all_between(stated.strides, 1, 1), "stride", sizes_text(stated.strides));
  add(!all_between(stated.dilations, 1, 1), "dilation", sizes_text(stated.dilations));
  add(problem.groups != 1, "groups", problem.groups);
  add(stated.flips_filter, "flip", "yes");
  add(stated.compute_type != (image.type == CUDNN_DATA_DOUBLE ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT),
      "compute", word_for(data_type_words(), static_cast<int>(stated.compute_type)));
  add(stated.math != Math::standard, "math", kMathWords[static_cast<int>(stated.math)]);
  add(stated.is_legacy, "api", "legacy");
  add(!stated.engine.empty(), "engine", stated.engine);
  for (int t = 0; t < kTensors; ++t) {
    const GraphTensor& tensor = stated.tensors[t];
    const char* name = words_of(stated.direction).names[t];
    const std::string strides = strides_text(tensor, problem.shape(t), channels_last);
    const std::int64_t offset = tensor.alignment % kFullAlignment / element_bytes(tensor.type);
    add(strides != layout, concat(name, ".strides"), strides);
    add(offset > 0, concat(name, ".offset"), offset);
  }
  add(stated.alpha != 1, "alpha", real_text(stated.alpha));
  add(stated.beta != 0, "beta", real_text(stated.beta));
  return fields;
}

}  // namespace

bool describe(const StatedConvolution& stated, Call& call) {
  std::optional<Problem> problem = geometry_of(stated);
  if (!problem || !is_floating(static_cast<int>(stated.compute_type)) || !std::isfinite(stated.alpha) ||
      !std::isfinite(stated.beta))
    return false;
  problem->direction = stated.direction;
  call.operation = words_of(stated.direction).operation;
  call.fields = fields_of(stated, *problem);
  call.is_replayable = true;
  for (int t = 0; t < kTensors; ++t) {
    TensorUse& use =
        call.tensors.emplace_back(use_of(stated.tensors[t], words_of(stated.direction).names[t]));
    use.is_written = t == problem->output();
    use.is_read = !use.is_written || stated.beta != 0;
  }
  return true;
}

Math math_of(const Engine& engine, int data_type) {
  if (engine.has(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS)) return Math::convert;
  const bool is_true_f32 =
      data_type == CUDNN_DATA_FLOAT && engine.index >= 0 && !engine.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
  return is_true_f32 ? Math::fma : Math::standard;
}

TensorUse use_of(const GraphTensor& tensor, std::string name) {
  TensorUse use{std::move(name), nullptr, {}, tensor.dims, tensor.strides, tensor.is_read, tensor.is_written};
  // The type may be one that our enumeration cannot hold.
  std::memcpy(&use.type, &tensor.type, sizeof use.type);
  // Its dimensions and strides do not say where its memory ends.
  use.has_undefined_parts = tensor.is_ragged || tensor.vector_count != 1;
  return use;
}

}  // namespace dnnshim::observe::graph
