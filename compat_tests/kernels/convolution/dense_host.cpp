#include "kernels/convolution/dense_host.h"

#include <optional>

#include "core/host_element.h"

namespace dnnshim::test {
namespace {

using namespace convolution::dense;

std::optional<std::int64_t> image_offset(const Gemm& gemm, int position, int tap) {
  std::int64_t offset = 0;
  for (int a = 2; a >= 0; --a) {
    const convolution::GemmAxis& axis = gemm.axes[a];
    const int at = position % axis.positions * axis.stride + tap % axis.window * axis.dilation - axis.pad;
    if (at < 0 || at >= axis.size) return std::nullopt;
    offset += at * gemm.image.strides[1 + a];
    position /= axis.positions;
    tap /= axis.window;
  }
  return offset + position * gemm.image.strides[0];
}

float sum_of(const Gemm& gemm, int batch, int row, int column) {
  const bool fprop = gemm.op == Operator::fprop;
  const int steps = gemm.is_empty ? 0 : fprop ? gemm.taps() : gemm.positions();
  float sum = 0;
  for (int step = 0; step < steps; ++step) {
    const auto met = fprop ? image_offset(gemm, row, step) : image_offset(gemm, step, column / gemm.channels);
    if (!met) continue;
    const std::int64_t image = *met + batch * gemm.image.batch_stride + (fprop ? 0 : column % gemm.channels);
    const std::int64_t other = step * gemm.other.strides[Gemm::kStep] + batch * gemm.other.batch_stride +
                               (fprop ? column * gemm.other.strides[Gemm::kFilterStep] : row);
    for (int c = 0; c < (fprop ? gemm.channels : 1); ++c) {
      sum += read_element(gemm.type, gemm.image.data, image + c) *
             read_element(gemm.type, gemm.other.data, other + c);
    }
  }
  return sum;
}

void finish(const Gemm& gemm, int batch, int row, int column) {
  const Output& output = gemm.output;
  const ElementType type = output.holds_partials ? ElementType::f32 : gemm.type;
  for (int split = 0; split < gemm.k_splits; ++split) {
    const std::int64_t offset = output.row_offset(row) + column * output.column_stride +
                                batch * output.batch_stride + split * output.split_stride;
    float value = split == gemm.k_splits - 1 ? output.alpha * sum_of(gemm, batch, row, column) : 0;
    if (output.beta != 0) value += output.beta * read_element(type, output.prior, offset);
    if (output.bias != nullptr) {
      value += read_element(type, output.bias,
                            row * output.bias_row_stride + column * output.bias_column_stride +
                                batch * output.bias_batch_stride);
    }
    write_element(type, output.data, offset, output.relu && value <= 0 ? 0 : value);
  }
}

template <int kStrides>
bool is_aligned(const Input<kStrides>& input, const Gemm& gemm) {
  std::int64_t elements = gemm.channels | (gemm.batches > 1 ? input.batch_stride : 0);
  for (const std::int64_t stride : input.strides) elements |= stride;
  return (reinterpret_cast<std::uintptr_t>(input.data) | elements * size_of(gemm.type)) % kVectorBytes == 0;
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

Status HostExecutor::gather(const convolution::Gather& job) {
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

Status HostExecutor::multiply(const Gemm& gemm) {
  if (!is_aligned(gemm.image, gemm) || !is_aligned(gemm.other, gemm)) ++misalignments_;
  for (int batch = 0; batch < gemm.batches; ++batch) {
    for (int row = 0; row < gemm.rows(); ++row) {
      for (int column = 0; column < gemm.columns(); ++column) finish(gemm, batch, row, column);
    }
  }
  return {};
}

Status HostExecutor::add_partials(const float* sums, std::int64_t split_stride, const Strides& strides) {
  const Shape shape = problem_.shape(problem_.output());
  const bool flips = problem_.flips_filter && problem_.output() == convolution::kFilter;
  for (std::int64_t number = 0; number < shape.elements(); ++number) {
    std::int64_t from = 0;
    std::int64_t to = 0;
    std::int64_t rest = number;
    for (int d = 0; d < shape.rank; rest /= shape.dims[d++]) {
      const std::int64_t at = rest % shape.dims[d];
      from += at * strides[d];
      to += (d >= 2 && flips ? shape.dims[d] - 1 - at : at) * problem_.strides[problem_.output()][d];
    }
    double sum = 0;
    for (int split = 0; split < splits_; ++split) sum += sums[from + split * split_stride];
    sum *= problem_.alpha;
    if (problem_.beta != 0) sum += problem_.beta * read_element(problem_.type, operands_.prior.data, to);
    if (const auto& bias = operands_.bias; bias.data != nullptr)
      sum += read_element(problem_.type, bias.data, number / shape.dims[0] % shape.dims[1] * bias.strides[1]);
    write_element(problem_.type, operands_.output, to,
                  operands_.relu && sum <= 0 ? 0 : static_cast<float>(sum));
  }
  return {};
}

}  // namespace dnnshim::test
