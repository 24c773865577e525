#include "support/words.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <numeric>

#include "core/text.h"

namespace dnnshim::harness {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

template <class Number>
std::optional<Number> read_whole(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::string trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(kSpace) - first + 1));
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  if (!contains(text, from)) return text;
  std::string replaced;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = text.find(from, done)) != std::string::npos; done = at + from.size())
    replaced.append(text, done, at - done).append(to);
  return replaced.append(text, done);
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

bool is_among(std::string_view word, const Words& words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

Words split(std::string_view text, std::string_view separators) {
  Words words;
  for (std::size_t first = 0; first < text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, first), text.size());
    if (end > first) words.emplace_back(text.substr(first, end - first));
    first = end + 1;
  }
  return words;
}

std::string join(const Words& words, std::string_view separator) {
  std::string text;
  for (const std::string& word : words) {
    if (&word != words.data()) text += separator;
    text += word;
  }
  return text;
}

std::string unknown_word(std::string_view what, std::string_view word, const Words& valid) {
  word = word.substr(0, 80);
  std::string text = concat("unknown ", what, " '", word, "'");
  if (valid.empty()) return text;
  const auto nearest = std::min_element(valid.begin(), valid.end(), [word](const auto& a, const auto& b) {
    return edit_distance(word, a) < edit_distance(word, b);
  });
  return concat(text, "; did you mean '", *nearest, "'? Valid: ", join(valid, ", "));
}

std::optional<std::int64_t> to_integer(std::string_view text) { return read_whole<std::int64_t>(text); }
std::optional<double> to_number(std::string_view text) { return read_whole<double>(text); }

std::string bytes_text(double bytes) {
  for (const char* unit : {" bytes", " KiB", " MiB", " GiB", " TiB"}) {
    if (bytes < 1024) return rounded_text(bytes, 4) + unit;
    bytes /= 1024;
  }
  return rounded_text(bytes, 4) + " PiB";
}

std::string hex_text(std::uint64_t bits, int digits) {
  std::string text;
  while (digits-- > 0) text += "0123456789abcdef"[(bits >> (4 * digits)) & 15];
  return text;
}

std::string shell_word(std::string_view text) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || contains("_-+./:", std::string(1, static_cast<char>(letter)));
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), plain)) return std::string(text);
  return concat("'", replace_all(std::string(text), "'", "'\\''"), "'");
}

}  // namespace dnnshim::harness
