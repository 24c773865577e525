#include "observe/explain.h"

#include <algorithm>
#include <cmath>

#include "observe/words.h"

namespace dnnshim::observe {
namespace {

constexpr std::size_t kLongestInlineRow = 64;

// Counts through the dimensions from `first` up to `end`, the last fastest. False after the last element.
bool advance(Integers& at, const Integers& dims, std::size_t first, std::size_t end) {
  for (std::size_t d = end; d-- > first;) {
    if (++at[d] < dims[d]) return true;
    at[d] = 0;
  }
  return false;
}

Oddities oddity_of(double value) {
  if (std::isfinite(value)) return 0;
  return std::isnan(value) ? kNan : value > 0 ? kPlusInfinity : kMinusInfinity;
}

Integers first_oddity(const TensorCopy& copy, Oddities kinds) {
  Integers at(copy.tensor.dims.size());
  while ((oddity_of(copy.at(at)) & kinds) == 0 && advance(at, copy.tensor.dims, 0, at.size())) {
  }
  return at;
}

std::string element_text(const TensorCopy& copy, const Integers& at) {
  return concat(copy.tensor.name, "[", joined(at, ','), "] = ", value_text(copy.at(at), copy.tensor.type));
}

std::string range_text(const TensorCopy& copy) {
  double lowest = INFINITY;
  double highest = -INFINITY;
  Integers at(copy.tensor.dims.size());
  do {
    const double value = copy.at(at);
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  } while (advance(at, copy.tensor.dims, 0, at.size()));
  return concat(copy.tensor.name, " runs from ", value_text(lowest, copy.tensor.type), " to ",
                value_text(highest, copy.tensor.type));
}

bool has_field(const Call& call, std::string_view field) {
  return call.fields.find(field) != std::string::npos;
}

std::vector<double> softmax_row(const Call& call, const TensorCopy& x, Integers at) {
  const std::size_t end = has_field(call, " mode=channel") ? 2 : at.size();
  std::fill(at.begin() + 1, at.begin() + static_cast<std::ptrdiff_t>(end), 0);
  std::vector<double> row;
  do {
    row.push_back(x.at(at));
  } while (advance(at, x.tensor.dims, 1, end));
  return row;
}

void explain_softmax(const Call& call, const TensorCopy& x, const Integers& at, Explanation& explanation) {
  const std::vector<double> row = softmax_row(call, x, at);
  if (row.size() <= kLongestInlineRow && !has_field(call, " beta=")) {
    for (const double value : row) {
      explanation.inline_data += explanation.inline_data.empty() ? " data=row:" : "/";
      explanation.inline_data += value_text(value, x.tensor.type);
    }
  }

  // Some of cuDNN's f16 kernels keep the exponentials in f16, whose range ends at exp(11.09).
  const double limit = x.tensor.type == CUDNN_DATA_HALF ? 11 : x.tensor.type == CUDNN_DATA_DOUBLE ? 708 : 87;
  const double largest = *std::ranges::max_element(row);
  if (!has_field(call, " algo=fast") || std::abs(largest) < limit) return;
  const std::string logit = value_text(largest, x.tensor.type);
  explanation.lines.push_back(largest > 0
                                  ? concat("exp overflowed on the logit ", logit,
                                           ": FAST softmax does not subtract the row's maximum")
                                  : concat("exp underflowed on the whole row, whose largest logit is ", logit,
                                           ", so FAST softmax divided by 0"));
  explanation.lines.emplace_back(
      "the cure is CUDNN_SOFTMAX_ACCURATE, or without rebuilding, DNNSHIM_SOFTMAX=accurate");
}

}  // namespace

std::string first_oddity_text(const TensorCopy& copy, Oddities kinds) {
  return element_text(copy, first_oddity(copy, kinds));
}

Explanation explain(const Call& call, const TensorCopy& output, Oddities kinds,
                    std::span<const TensorCopy> inputs) {
  const Integers at = first_oddity(output, kinds);
  Explanation explanation{.lines = {"output " + element_text(output, at)}, .inline_data = {}};
  for (const TensorCopy& input : inputs) {
    if (!is_scannable(input.tensor)) continue;
    const bool is_alike = input.tensor.dims == output.tensor.dims;
    explanation.lines.push_back(
        concat("input ", is_alike ? element_text(input, at) + ", and " : "", range_text(input)));
  }
  if (call.operation == "softmax_forward" && call.is_replayable && !inputs.empty() &&
      inputs.front().tensor.name == "x") {
    explain_softmax(call, inputs.front(), at, explanation);
  }
  return explanation;
}

}  // namespace dnnshim::observe
