#include "observe/descriptors.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/descriptors/activation.h"
#include "core/descriptors/filter.h"
#include "core/descriptors/pooling.h"
#include "core/environment.h"
#include "core/tensor_descriptor.h"
#include "observe/layout.h"
#include "observe/words.h"

namespace dnnshim::observe {
namespace {

using Ints = std::array<int, kMaxRank>;

template <class Getter, class... Arguments>
bool ask(Getter getter, Arguments... arguments) {
  return getter != nullptr && getter(arguments...) == CUDNN_STATUS_SUCCESS;
}

Integers first_of(const Ints& values, int count) {
  return {values.begin(), values.begin() + std::clamp(count, 0, kMaxRank)};
}

TensorUse packed_tensor(cudnnDataType_t type, Integers dims, bool channels_last = false) {
  TensorUse tensor;
  tensor.type = type;
  tensor.strides = packed_strides(dims, channels_last);
  tensor.dims = std::move(dims);
  return tensor;
}

TensorUse read_ours(const TensorDescriptor& descriptor) {
  TensorUse tensor;
  tensor.type = descriptor.type;
  tensor.dims.assign(descriptor.shape.dims.begin(), descriptor.shape.dims.begin() + descriptor.shape.rank);
  tensor.strides.assign(descriptor.strides.begin(), descriptor.strides.begin() + descriptor.shape.rank);
  return tensor;
}

TensorUse read_filter(const FilterDescriptor& filter) {
  Ints dims = filter.dims;
  if (filter.format == CUDNN_TENSOR_NCHW_VECT_C) dims[1] /= std::max(element_bytes(filter.type), 1);
  return packed_tensor(filter.type, first_of(dims, filter.rank), filter.format == CUDNN_TENSOR_NHWC);
}

TensorUse read_rnn_data(const Invocation& invocation, cudnnRNNDataDescriptor_t data) {
  cudnnDataType_t type{};
  cudnnRNNDataLayout_t layout{};
  int steps = 0;
  int batch = 0;
  int width = 0;
  double fill = 0;
  std::vector<int> lengths;
  const auto get = [&, getter = DNNSHIM_REAL(invocation, cudnnGetRNNDataDescriptor)] {
    return ask(getter, data, &type, &layout, &steps, &batch, &width, static_cast<int>(lengths.size()),
               lengths.data(), &fill);
  };
  if (!get() || batch < 1) return {};
  lengths.resize(static_cast<std::size_t>(batch));
  if (!get()) return {};

  const std::int64_t used_steps = std::accumulate(lengths.begin(), lengths.end(), std::int64_t{0});
  const bool is_ragged = used_steps != std::int64_t{steps} * batch;
  if (is_ragged && layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED) {
    return packed_tensor(type, {used_steps, width});
  }
  if (layout == CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED) std::swap(steps, batch);
  TensorUse tensor = packed_tensor(type, {steps, batch, width});
  tensor.has_undefined_parts = is_ragged;
  return tensor;
}

TensorUse read_sequence_data(const Invocation& invocation, cudnnSeqDataDescriptor_t data) {
  cudnnDataType_t type{};
  int rank = 0;
  Ints dims{};
  std::array<cudnnSeqDataAxis_t, CUDNN_SEQDATA_DIM_COUNT> axes{};
  if (!ask(DNNSHIM_REAL(invocation, cudnnGetSeqDataDescriptor), data, &type, &rank, CUDNN_SEQDATA_DIM_COUNT,
           dims.data(), axes.data(), nullptr, 0, nullptr, nullptr)) {
    return {};
  }
  Integers ordered;
  for (const cudnnSeqDataAxis_t axis : axes) ordered.push_back(dims.at(axis));
  TensorUse tensor = packed_tensor(type, ordered);
  tensor.has_undefined_parts = true;  // the lengths that count are in device memory
  return tensor;
}

std::string pooling_fields(const PoolingDescriptor& pooling) {
  const auto sizes = [&](const PoolingDescriptor::Sizes& all) {
    return joined(Integers(all.begin(), all.begin() + pooling.rank));
  };
  return concat(" mode=", enumerator_word("max|average_with_padding|average|max_deterministic", pooling.mode),
                " window=", sizes(pooling.window), " pad=", sizes(pooling.padding),
                " stride=", sizes(pooling.stride));
}

std::string activation_fields(const ActivationDescriptor& activation) {
  return " activation=" +
         enumerator_word("sigmoid|relu|tanh|clipped_relu|elu|identity|swish", activation.mode);
}

std::string rnn_fields(const Invocation& invocation, cudnnRNNDescriptor_t rnn) {
  cudnnRNNMode_t cell{};
  cudnnDirectionMode_t direction{};
  std::int32_t hidden = 0;
  std::int32_t layers = 0;
  if (!ask(DNNSHIM_REAL(invocation, cudnnGetRNNDescriptor_v8), rnn, nullptr, &cell, nullptr, &direction,
           nullptr, nullptr, nullptr, nullptr, nullptr, &hidden, nullptr, &layers, nullptr, nullptr)) {
    return "";
  }
  return concat(" cell=", enumerator_word("relu|tanh|lstm|gru", cell), " hidden=", hidden, " layers=", layers,
                " directions=", direction == CUDNN_BIDIRECTIONAL ? 2 : 1);
}

}  // namespace

bool describes_tensor(ParameterKind kind) {
  return kind == ParameterKind::tensor || kind == ParameterKind::filter || kind == ParameterKind::rnn_data ||
         kind == ParameterKind::sequence_data;
}

std::optional<TensorUse> read_tensor(const Invocation& invocation, std::size_t position, ParameterKind kind) {
  const Argument descriptor = invocation.arguments[position];
  if (descriptor.as<void*>() == nullptr) return std::nullopt;
  TensorUse tensor;
  if (kind == ParameterKind::tensor) {
    tensor = read_ours(*descriptor.as<cudnnTensorDescriptor_t>());
  } else if (kind == ParameterKind::filter) {
    tensor = read_filter(*descriptor.as<cudnnFilterDescriptor_t>());
  } else if (kind == ParameterKind::rnn_data) {
    tensor = read_rnn_data(invocation, descriptor.as<cudnnRNNDataDescriptor_t>());
  } else if (kind == ParameterKind::sequence_data) {
    tensor = read_sequence_data(invocation, descriptor.as<cudnnSeqDataDescriptor_t>());
  }
  return tensor.dims.empty() ? std::nullopt : std::optional(std::move(tensor));
}

std::string descriptor_fields(const Invocation& invocation, std::size_t position, std::string_view kind) {
  const Argument descriptor = invocation.arguments[position];
  if (descriptor.as<void*>() == nullptr) return "";
  if (kind == "pooling") return pooling_fields(*descriptor.as<cudnnPoolingDescriptor_t>());
  if (kind == "activation") return activation_fields(*descriptor.as<cudnnActivationDescriptor_t>());
  return kind == "rnn" ? rnn_fields(invocation, descriptor.as<cudnnRNNDescriptor_t>()) : "";
}

std::string enumerator_word(std::string_view names, int value) {
  const std::vector<std::string_view> words = split_at('|', names);
  const bool is_named = !names.empty() && value >= 0 && value < std::ssize(words);
  return is_named ? std::string(words[static_cast<std::size_t>(value)]) : concat(value);
}

}  // namespace dnnshim::observe
