#pragma once

#include <string>
#include <string_view>

// Text that the library and the harness both write. None of it depends on the program's locale.
namespace dnnshim {

std::string lower_case(std::string_view text);

std::string padded_left(const std::string& text, std::size_t width);
std::string padded_right(std::string text, std::size_t width);

// The shortest text that reads back as the same number of that type.
std::string exact_text(double value);
std::string exact_float_text(float value);

std::string rounded_text(double value, int digits);
std::string fixed_text(double value, int decimals);

}  // namespace dnnshim
