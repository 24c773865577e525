#include "core/settings.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>

namespace dnnshim {
namespace {

using Names = std::span<const std::string_view>;

constexpr std::array<std::string_view, 2> kBackends{"cuda", "cpu"};
constexpr std::array<std::string_view, 2> kSoftmaxChoices{"default", "accurate"};
constexpr std::array<std::string_view, 3> kForwardChoices{"auto", "off", "all"};
constexpr std::array<std::string_view, 1> kOperations{"softmax"};

// Not std::tolower: the host program's locale must not change what a setting means.
std::string read_lower_case(const char* variable, std::string_view unset) {
  const char* text = std::getenv(variable);
  std::string value(text == nullptr || *text == '\0' ? unset : text);
  for (char& letter : value) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return value;
}

bool contains(Names names, std::string_view name) { return std::ranges::find(names, name) != names.end(); }

std::string join(Names names) {
  std::string text;
  for (const std::string_view name : names) text += concat(text.empty() ? "" : ", ", name);
  return text;
}

Status unknown_value(const char* variable, std::string_view value, std::string_view valid) {
  constexpr std::size_t kLongestQuote = 100;  // leaves room in the last error for the rest
  return bad_param(variable, " has the unknown value '", value.substr(0, kLongestQuote),
                   "'; valid values: ", valid);
}

// The first choice is the default.
Status read_choice(const char* variable, Names choices, std::string& value) {
  value = read_lower_case(variable, choices.front());
  return contains(choices, value) ? Status{} : unknown_value(variable, value, join(choices));
}

bool is_list_of_operations(std::string_view list) {
  const std::size_t comma = list.find(',');
  return contains(kOperations, list.substr(0, comma)) &&
         (comma == std::string_view::npos || is_list_of_operations(list.substr(comma + 1)));
}

Status check_forwarding() {
  constexpr const char* kVariable = "DNNSHIM_FORWARD";
  const std::string value = read_lower_case(kVariable, kForwardChoices.front());
  if (!contains(kForwardChoices, value) && !is_list_of_operations(value)) {
    return unknown_value(
        kVariable, value,
        concat(join(kForwardChoices), ", or a comma-separated list from: ", join(kOperations)));
  }
  if (value == "auto" || value == "off") return {};
  return not_supported(kVariable, "=", value,
                       " needs forwarding to the real cuDNN, which this version cannot do; use auto or off");
}

}  // namespace

Status read_settings(Settings& settings) {
  std::string backend;
  std::string softmax;
  DNNSHIM_TRY(read_choice("DNNSHIM_BACKEND", kBackends, backend));
  DNNSHIM_TRY(read_choice("DNNSHIM_SOFTMAX", kSoftmaxChoices, softmax));
  DNNSHIM_TRY(check_forwarding());
  settings = {.backend = backend == "cpu" ? Backend::cpu : Backend::cuda,
              .accurate_softmax = softmax == "accurate"};
  return {};
}

}  // namespace dnnshim
