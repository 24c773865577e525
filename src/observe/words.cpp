#include "observe/words.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/text.h"

namespace dnnshim::observe {
namespace {

template <class... Format>
std::string number_text(auto value, Format... format) {
  std::array<char, 400> text;  // a double in fixed notation has up to 309 digits
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value, format...).ptr};
}

}  // namespace

std::string type_word(cudnnDataType_t type) {
  constexpr std::array kWords{"f32",   "f64",     "f16",     "int8", "int32", "int8x4",
                              "uint8", "uint8x4", "int8x32", "bf16", "int64"};
  const auto number = static_cast<std::size_t>(type);
  return number < kWords.size() ? kWords[number] : concat(type);
}

std::string joined(std::span<const std::int64_t> numbers, char separator) {
  std::string text;
  for (const std::int64_t number : numbers) {
    if (!text.empty()) text += separator;
    text += std::to_string(number);
  }
  return text;
}

std::string value_text(double value, cudnnDataType_t type) {
  if (std::isnan(value)) return "nan";
  return type == CUDNN_DATA_DOUBLE ? number_text(value) : number_text(static_cast<float>(value));
}

std::string fixed_text(double value, int decimals) {
  return number_text(value, std::chars_format::fixed, decimals);
}

std::string padded_left(const std::string& text, std::size_t width) {
  return padded_right("", width - std::min(width, text.size())) + text;
}

std::string padded_right(std::string text, std::size_t width) {
  text.resize(std::max(width, text.size()), ' ');
  return text;
}

}  // namespace dnnshim::observe
