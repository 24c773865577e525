#include "core/words.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace dnnshim {
namespace {

template <class... Format>
std::string number_text(auto value, Format... format) {
  if (std::isnan(value)) return "nan";
  std::array<char, 400> text;  // a double in fixed notation has up to 309 digits
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value, format...).ptr};
}

}  // namespace

// Not std::tolower: the host program's locale must not change what a setting means.
std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lowered;
}

std::string padded_left(const std::string& text, std::size_t width) {
  return padded_right("", width - std::min(width, text.size())) + text;
}

std::string padded_right(std::string text, std::size_t width) {
  text.resize(std::max(width, text.size()), ' ');
  return text;
}

std::string exact_text(double value) { return number_text(value); }
std::string exact_float_text(float value) { return number_text(value); }

std::string rounded_text(double value, int digits) {
  return number_text(value, std::chars_format::general, digits);
}

std::string fixed_text(double value, int decimals) {
  return number_text(value, std::chars_format::fixed, decimals);
}

}  // namespace dnnshim
