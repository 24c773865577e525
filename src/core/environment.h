#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/status.h"
#include "core/words.h"

// Reading DNNSHIM_* variables. Empty means unset.
namespace dnnshim {

using Names = std::span<const std::string_view>;

std::string read_variable(const char* variable);

// Keeps empty parts.
std::vector<std::string_view> split_at(char separator, std::string_view text);
std::string comma_separated(Names names);

Status unknown_setting(const char* variable, std::string_view value, std::string_view valid);

// Ignores case. The first choice is the default.
Status read_choice(const char* variable, Names choices, std::string& value);

}  // namespace dnnshim
