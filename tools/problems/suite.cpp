#include "problems/suite.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "problems/parse.h"
#include "replay/saved_inputs.h"
#include "replay/workload.h"
#include "support/embedded.h"
#include "support/error.h"
#include "support/files.h"

namespace dnnshim::harness {
namespace {

constexpr std::string_view kSuiteExtension = ".suite";

// Windows PowerShell saves UTF-16. Outside comments the files are ASCII, so the rest need not survive.
std::string from_utf16(std::string_view contents, bool big_endian) {
  std::string text;
  for (std::size_t at = 0; at + 1 < contents.size(); at += 2) {
    const char low = contents[at + (big_endian ? 1 : 0)];
    const char high = contents[at + (big_endian ? 0 : 1)];
    if (high != 0 || (low & 0x80) != 0) {
      const bool blank = (high == 0 && low == '\xa0') || (high == '\xfe' && low == '\xff');
      text += blank ? ' ' : '?';
    } else {
      text += low;
    }
  }
  return text;
}

using Definitions = std::map<std::string, std::string>;

std::string substitute(std::string text, const Definitions& definitions) {
  for (std::size_t at = text.find('$'); at != std::string::npos; at = text.find('$', at)) {
    const std::size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_", at + 1);
    const std::string name = text.substr(at, end - at);
    if (!definitions.contains(name)) {
      Words names;
      for (const auto& definition : definitions) names.push_back(definition.first);
      throw Error(unknown_word("name", name, names));
    }
    text.replace(at, name.size(), definitions.at(name));
  }
  return text;
}

}  // namespace

std::string plain_text(std::string contents, const std::string& file_name) {
  if (contents.starts_with("\xff\xfe")) contents = from_utf16(contents, false);
  if (contents.starts_with("\xfe\xff")) contents = from_utf16(contents, true);
  if (contents.find('\0') != std::string::npos) throw Error(file_name, " is not a text file");
  for (const char* invisible : {"\ufeff", "\u200b", "\x1a"}) contents = replace_all(contents, invisible, "");
  // Colour codes come along with lines that are copied from a log.
  for (std::size_t at = contents.find("\033["); at != std::string::npos; at = contents.find("\033[", at)) {
    const std::size_t last = std::min(contents.find_first_not_of("0123456789;", at + 2), contents.size());
    contents.erase(at, last + 1 - at);
  }
  contents = replace_all(replace_all(contents, "\u00a0", " "), "\u2212", "-");
  return replace_all(replace_all(contents, "\r\n", "\n"), "\r", "\n");
}

std::vector<Line> meaningful_lines(std::string contents, const std::string& file_name) {
  const std::string text = plain_text(std::move(contents), file_name);
  std::vector<Line> lines;
  bool continued = false;
  int number = 1;
  for (std::size_t first = 0; first < text.size(); ++number) {
    const std::size_t end = std::min(text.find('\n', first), text.size());
    const std::string_view whole = std::string_view(text).substr(first, end - first);
    std::string line = trim(whole.substr(0, whole.find('#')));
    first = end + 1;
    if (line.empty()) continue;
    if (!continued) lines.push_back({concat(file_name, ":", number), ""});
    continued = line.ends_with('\\');
    if (continued) line.back() = ' ';
    lines.back().text += line;
  }
  return lines;
}

Problems parse_suite(std::string contents, const std::string& file_name) {
  Problems problems;
  Definitions definitions;
  for (const Line& line : meaningful_lines(std::move(contents), file_name)) {
    try {
      const std::string text = lower_case(line.text);
      if (const std::size_t equals = text.find('='); text.starts_with('$') && equals != std::string::npos) {
        definitions[trim(text.substr(0, equals))] = substitute(trim(text.substr(equals + 1)), definitions);
      } else {
        const Problems more = parse_problems(substitute(text, definitions));
        problems.insert(problems.end(), more.begin(), more.end());
      }
    } catch (const Error& error) {
      throw Error(line.place, ": ", error.what());
    }
  }
  if (problems.empty()) throw Error(file_name, " holds no problems");
  return problems;
}

Words built_in_suites() {
  Words names;
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.name.ends_with(kSuiteExtension)) {
      names.emplace_back(file.name.substr(0, file.name.size() - kSuiteExtension.size()));
    }
  }
  return names;
}

Problems load_suite(const std::string& name_or_path) {
  const std::string built_in = concat(lower_case(name_or_path), kSuiteExtension);
  if (const std::string_view text = embedded_file(built_in); !text.empty()) {
    return parse_suite(std::string(text), built_in);
  }
  if (access(name_or_path.c_str(), F_OK) != 0 && name_or_path.find_first_of("/.") == std::string::npos) {
    throw Error(unknown_word("suite", name_or_path, built_in_suites()), ", or a file");
  }
  look_for_inputs_beside(name_or_path);
  const std::string contents = read_file(name_or_path);
  starts_a_workload(contents, name_or_path);  // a later version is refused before its lines are
  return parse_suite(contents, name_or_path);
}

}  // namespace dnnshim::harness
