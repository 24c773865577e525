#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/words.h"

namespace dnnshim::harness {

using Words = std::vector<std::string>;

std::string trim(std::string_view text);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
bool contains(std::string_view text, std::string_view part);
bool is_among(std::string_view word, const Words& words);

// Splits at any of `separators`, and drops empty parts.
Words split(std::string_view text, std::string_view separators);
std::string join(const Words& words, std::string_view separator);

// "unknown <what> 'x'; did you mean 'y'? Valid: ..."
std::string unknown_word(std::string_view what, std::string_view word, const Words& valid);

std::optional<std::int64_t> to_integer(std::string_view text);
std::optional<double> to_number(std::string_view text);

std::string bytes_text(double bytes);
std::string hex_text(std::uint64_t bits, int digits);

// One word of a POSIX shell command.
std::string shell_word(std::string_view text);

}  // namespace dnnshim::harness
