#include "abi/transcript.h"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <stdexcept>

namespace dnnshim::test {
namespace {

[[noreturn]] void run_child(const std::filesystem::path& path, const Script& script, int output) {
  // Catch2's handlers would report a crash here as if it were the test's own.
  for (const int signal : {SIGSEGV, SIGABRT, SIGFPE}) std::signal(signal, SIG_DFL);
  // Our answers must not come from the library that they are compared with.
  setenv("DNNSHIM_FORWARD", "off", 1);
  void* library = dlopen(path.c_str(), RTLD_NOW);
  if (library == nullptr) {
    std::fprintf(stderr, "%s\n", dlerror());
    _exit(1);
  }
  std::ostringstream text;
  script(library, text);
  std::FILE* stream = fdopen(output, "w");
  _exit(std::fputs(text.str().c_str(), stream) >= 0 && std::fclose(stream) == 0 ? 0 : 1);
}

std::string read_to_end(int input) {
  std::string text;
  std::array<char, 4096> block{};
  for (ssize_t count = 0; (count = read(input, block.data(), block.size())) > 0;) {
    text.append(block.data(), static_cast<std::size_t>(count));
  }
  return text;
}

}  // namespace

std::vector<std::string> transcript(const std::filesystem::path& library, const Script& script) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::runtime_error("cannot make a pipe");
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot fork");
  if (child == 0) run_child(library, script, ends[1]);

  close(ends[1]);
  std::istringstream text(read_to_end(ends[0]));
  close(ends[0]);
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) {
    throw std::runtime_error(library.string() + " ended with wait status " + std::to_string(status));
  }
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

}  // namespace dnnshim::test
