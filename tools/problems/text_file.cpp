#include "problems/text_file.h"

#include <algorithm>
#include <utility>

#include "support/error.h"
#include "support/words.h"

namespace dnnshim::harness {
namespace {

// Windows PowerShell saves UTF-16. Outside comments the files are ASCII, so the rest need not survive.
Spool from_utf16(const Spool& contents, bool big_endian) {
  Spool decoded;
  contents.for_each_block([&](std::string_view block) {
    std::string text;
    for (std::size_t at = 0; at + 1 < block.size(); at += 2) {
      const char low = block[at + (big_endian ? 1 : 0)];
      const char high = block[at + (big_endian ? 0 : 1)];
      if (high != 0 || (low & 0x80) != 0) {
        const bool blank = (high == 0 && low == '\xa0') || (high == '\xfe' && low == '\xff');
        text += blank ? ' ' : '?';
      } else {
        text += low;
      }
    }
    decoded.append(text);
  });
  return decoded;
}

// They come along with lines that are copied from a log.
std::string without_colour_codes(std::string text) {
  if (!contains(text, "\033[")) return text;
  std::string plain;
  for (std::size_t done = 0; done < text.size();) {
    const std::size_t at = std::min(text.find("\033[", done), text.size());
    plain.append(text, done, at - done);
    done = std::min(text.find_first_not_of("0123456789;", at + 2), text.size()) + 1;
  }
  return plain;
}

std::string plain_line(std::string line) {
  for (const char* invisible : {"\ufeff", "\u200b", "\x1a"})
    line = replace_all(std::move(line), invisible, "");
  return replace_all(replace_all(without_colour_codes(std::move(line)), "\u00a0", " "), "\u2212", "-");
}

}  // namespace

void for_each_plain_line(const Spool& contents, const std::string& file_name, const LineVisitor& visit) {
  if (const std::string mark = contents.read(0, 2); mark == "\xff\xfe" || mark == "\xfe\xff")
    return for_each_plain_line(from_utf16(contents, mark == "\xfe\xff"), file_name, visit);
  contents.for_each_block([&](std::string_view block) {
    if (block.find('\0') != block.npos) throw Error(file_name, " is not a text file");
  });
  for_each_line(contents, file_name,
                [&](std::string line, std::size_t number) { visit(plain_line(std::move(line)), number); });
}

void for_each_meaningful_line(const Spool& contents, const std::string& file_name, const LineVisitor& visit) {
  std::string joined;
  std::size_t first = 0;
  const auto finish = [&] { at_line(file_name, first, [&] { visit(std::exchange(joined, {}), first); }); };
  for_each_plain_line(contents, file_name, [&](const std::string& whole, std::size_t number) {
    const std::string line = trim(std::string_view(whole).substr(0, whole.find('#')));
    if (line.empty()) return;
    if (joined.empty()) first = number;
    joined += line;
    if (!joined.ends_with('\\')) return finish();
    joined.back() = ' ';
    check_unfinished_line(joined.size(), file_name, first);
  });
  if (!joined.empty()) finish();
}

}  // namespace dnnshim::harness
