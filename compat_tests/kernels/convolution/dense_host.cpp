#include "kernels/convolution/dense_host.h"

#include <optional>

#include "core/host_element.h"

namespace dnnshim::test {
namespace {

using namespace convolution::dense;

std::optional<std::int64_t> image_offset(const Product& product, int position, int tap) {
  std::int64_t offset = 0;
  for (int a = 2; a >= 0; --a) {
    const Span& span = product.spans[a];
    const int at = position % span.positions * span.stride + tap % span.window * span.dilation - span.pad;
    if (at < 0 || at >= span.size) return std::nullopt;
    offset += at * product.image.strides[1 + a];
    position /= span.positions;
    tap /= span.window;
  }
  return offset + position * product.image.strides[0];
}

float sum_of(const Product& product, int copy, int row, int column) {
  const bool over_taps = product.sum == Sum::over_taps;
  const int steps = product.is_empty ? 0 : over_taps ? product.taps() : product.positions();
  float sum = 0;
  for (int step = 0; step < steps; ++step) {
    const auto met =
        over_taps ? image_offset(product, row, step) : image_offset(product, step, column / product.channels);
    if (!met) continue;
    const std::int64_t image =
        *met + copy * product.image.copy_stride + (over_taps ? 0 : column % product.channels);
    const std::int64_t other = step * product.other.strides[Product::kStep] +
                               copy * product.other.copy_stride +
                               (over_taps ? column * product.other.strides[Product::kFilterStep] : row);
    for (int c = 0; c < (over_taps ? product.channels : 1); ++c) {
      sum += read_element(product.type, product.image.data, image + c) *
             read_element(product.type, product.other.data, other + c);
    }
  }
  return sum;
}

void finish(const Product& product, int copy, int row, int column) {
  const Output& output = product.output;
  const ElementType type = output.holds_partials ? ElementType::f32 : product.type;
  for (int split = 0; split < product.splits; ++split) {
    const std::int64_t offset = output.row_offset(row) + column * output.column_stride +
                                copy * output.copy_stride + split * output.split_stride;
    float value = split == product.splits - 1 ? output.alpha * sum_of(product, copy, row, column) : 0;
    if (output.beta != 0) value += output.beta * read_element(type, output.prior, offset);
    if (output.bias != nullptr) {
      value += read_element(
          type, output.bias,
          row * output.bias_row_stride + column * output.bias_column_stride + copy * output.bias_copy_stride);
    }
    write_element(type, output.data, offset, output.relu && value <= 0 ? 0 : value);
  }
}

template <int kStrides>
bool is_aligned(const Input<kStrides>& input, const Product& product) {
  std::int64_t elements = product.channels | (product.copies > 1 ? input.copy_stride : 0);
  for (const std::int64_t stride : input.strides) elements |= stride;
  return (reinterpret_cast<std::uintptr_t>(input.data) | elements * size_of(product.type)) % kVectorBytes ==
         0;
}

}  // namespace

float read_element(ElementType type, const void* data, std::int64_t offset) {
  float value = 0;
  dispatch_host_element(
      type, [&]<class Stored>(Stored) { value = static_cast<float>(load_element<Stored>(data, offset)); });
  return value;
}

void write_element(ElementType type, void* data, std::int64_t offset, float value) {
  dispatch_host_element(type, [&]<class Stored>(Stored) { store_element<Stored>(data, offset, value); });
}

Status HostMachine::gather(const Gather& job) {
  for (int number = 0; number < job.lines; ++number) {
    const auto [from, to] = job.locate(number);
    if (to * job.element_bytes % kVectorBytes != 0) ++misalignments_;
    for (int i = 0; i < job.padded_length; ++i) {
      write_element(problem_.type, job.to, to + i,
                    i < job.length ? read_element(problem_.type, job.from, from + i * job.stride) : 0);
    }
  }
  return {};
}

Status HostMachine::multiply(const Product& product) {
  if (!is_aligned(product.image, product) || !is_aligned(product.other, product)) ++misalignments_;
  for (int copy = 0; copy < product.copies; ++copy) {
    for (int row = 0; row < product.rows(); ++row) {
      for (int column = 0; column < product.columns(); ++column) finish(product, copy, row, column);
    }
  }
  return {};
}

Status HostMachine::add_partials(const float* sums, std::int64_t part_stride, const Strides& strides) {
  const Shape shape = problem_.shape(convolution::kFilter);
  for (std::int64_t number = 0; number < shape.elements(); ++number) {
    std::int64_t from = 0;
    std::int64_t to = 0;
    std::int64_t rest = number;
    for (int d = 0; d < shape.rank; rest /= shape.dims[d++]) {
      const std::int64_t at = rest % shape.dims[d];
      from += at * strides[d];
      to += (d >= 2 && problem_.flips_filter ? shape.dims[d] - 1 - at : at) *
            problem_.strides[convolution::kFilter][d];
    }
    double sum = 0;
    for (int split = 0; split < splits_; ++split) sum += sums[from + split * part_stride];
    const double prior = read_element(problem_.type, output_, to);
    write_element(problem_.type, output_, to,
                  static_cast<float>(problem_.alpha * sum + problem_.beta * prior));
  }
  return {};
}

}  // namespace dnnshim::test
