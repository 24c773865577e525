#include "core/environment.h"

#include <algorithm>
#include <cstdlib>

namespace dnnshim {

// The variables name code to load and files to write, so a set-user-ID program does not take them.
std::string read_variable(const char* variable) {
  const char* text = secure_getenv(variable);
  return text == nullptr ? "" : text;
}

std::vector<std::string_view> split_at(char separator, std::string_view text) {
  std::vector<std::string_view> parts;
  for (std::size_t first = 0; first <= text.size(); first += parts.back().size() + 1) {
    parts.push_back(text.substr(first, text.find(separator, first) - first));
  }
  return parts;
}

std::string comma_separated(Names names) {
  std::string text;
  for (const std::string_view name : names) text += concat(text.empty() ? "" : ", ", name);
  return text;
}

Status unknown_setting(const char* variable, std::string_view value, std::string_view valid) {
  constexpr std::size_t kLongestQuote = 100;  // leaves room in the last error for the rest
  return bad_param(variable, " has the unknown value '", value.substr(0, kLongestQuote),
                   "'; valid values: ", valid);
}

Status read_choice(const char* variable, Names choices, std::string& value) {
  value = lower_case(read_variable(variable));
  if (value.empty()) value = choices.front();
  if (std::ranges::find(choices, value) != choices.end()) return {};
  return unknown_setting(variable, value, comma_separated(choices));
}

}  // namespace dnnshim
