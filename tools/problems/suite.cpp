#include "problems/suite.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <unordered_set>

#include "problems/parse.h"
#include "problems/saved_inputs.h"
#include "problems/workload.h"
#include "support/embedded.h"
#include "support/error.h"
#include "support/files.h"
#include "support/limits.h"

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
  check_line_length(text.size());
  for (std::size_t at = text.find('$'); at != std::string::npos; at = text.find('$', at)) {
    const std::size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_", at + 1);
    const std::string name = text.substr(at, end - at);
    if (!definitions.contains(name)) {
      Words names;
      for (const auto& definition : definitions) names.push_back(definition.first);
      throw Error(unknown_word("name", name, names));
    }
    text.replace(at, name.size(), definitions.at(name));
    check_line_length(text.size());
  }
  return text;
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

template <class Read>
void read_at(const Line& line, Read read) {
  try {
    read();
  } catch (const Error& error) {
    throw Error(line.place, ": ", error.what());
  }
}

// With names filled in, and without the repeats that most of a trace is. No problem is made yet, so that a
// suite past a limit is refused at once.
std::vector<Line> problem_lines(std::vector<Line> lines) {
  Definitions definitions;
  Expansion expansion;
  std::unordered_set<std::string> seen;
  std::vector<Line> kept;
  for (Line& line : lines) {
    read_at(line, [&] {
      std::string text = lower_case(line.text);
      if (const std::size_t equals = text.find('='); text.starts_with('$') && equals != std::string::npos) {
        definitions[trim(text.substr(0, equals))] = substitute(trim(text.substr(equals + 1)), definitions);
        if (definitions.size() > kMostNames) throw Error("there are more than ", kMostNames, " names");
        return;
      }
      text = substitute(std::move(text), definitions);
      if (!seen.insert(text).second) return;
      expansion.add(text);
      kept.push_back({line.place, std::move(text)});
    });
  }
  return kept;
}

}  // namespace

std::string plain_text(std::string contents, const std::string& file_name) {
  if (contents.starts_with("\xff\xfe")) contents = from_utf16(contents, false);
  if (contents.starts_with("\xfe\xff")) contents = from_utf16(contents, true);
  if (contents.find('\0') != std::string::npos) throw Error(file_name, " is not a text file");
  for (const char* invisible : {"\ufeff", "\u200b", "\x1a"})
    contents = replace_all(std::move(contents), invisible, "");
  contents = without_colour_codes(std::move(contents));
  contents = replace_all(replace_all(std::move(contents), "\u00a0", " "), "\u2212", "-");
  return replace_all(replace_all(std::move(contents), "\r\n", "\n"), "\r", "\n");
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
  for (const Line& line : problem_lines(meaningful_lines(std::move(contents), file_name))) {
    read_at(line, [&] {
      const Problems more = parse_problems(line.text);
      problems.insert(problems.end(), more.begin(), more.end());
    });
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
  std::string contents = read_file(name_or_path);
  starts_a_workload(contents, name_or_path);  // a later version is refused before its lines are
  return parse_suite(std::move(contents), name_or_path);
}

}  // namespace dnnshim::harness
