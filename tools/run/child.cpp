#include "run/child.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "reports/progress.h"
#include "reports/report.h"
#include "support/error.h"
#include "support/files.h"

namespace dnnshim::harness {
namespace {

[[noreturn]] void become(const Words& command) {
  // SIGKILL is the one signal that we cannot pass on.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments.front(), arguments.data());
  note(concat("dnnshim: cannot run ", command.front(), ": ", std::strerror(errno)));
  _exit(kCouldNotRun);
}

}  // namespace

std::string find_program(const std::string& name) {
  Words paths = {name};
  if (!contains(name, "/")) {
    const std::string folders = environment_value("PATH");
    paths = split(folders.empty() ? "/bin:/usr/bin" : folders, ":");
    for (std::string& path : paths) path += "/" + name;
  }
  for (const std::string& path : paths) {
    if (is_file(path) && access(path.c_str(), X_OK) == 0) return path;
  }
  throw Error("cannot run ", name, ": there is no such program, or it is not executable");
}

int run_child(const Words& command) {
  sigset_t awaited;
  sigset_t inherited;
  sigemptyset(&awaited);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU}) {
    sigaddset(&awaited, signal);
  }
  sigprocmask(SIG_BLOCK, &awaited, &inherited);
  const auto inherited_reaping = std::signal(SIGCHLD, SIG_DFL);  // an ignored SIGCHLD loses the status

  const pid_t child = fork();
  if (child < 0) throw Error("cannot start a process: ", std::strerror(errno));
  if (child == 0) {
    std::signal(SIGCHLD, inherited_reaping);
    sigprocmask(SIG_SETMASK, &inherited, nullptr);
    become(command);
  }

  // The signals stay blocked afterwards, so that a second Ctrl-C does not cut the merging short.
  int status = 0;
  while (waitpid(child, &status, WNOHANG) != child) {
    siginfo_t signal{};
    if (sigwaitinfo(&awaited, &signal) < 0 || signal.si_signo == SIGCHLD) continue;
    // The keyboard's signals go to the whole process group, so the child has them already.
    const bool from_keyboard =
        signal.si_code == SI_KERNEL && (signal.si_signo == SIGINT || signal.si_signo == SIGQUIT);
    if (!from_keyboard) kill(child, signal.si_signo);
  }
  return status;
}

int end_like_child(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return WEXITSTATUS(wait_status);
  const int signal = WTERMSIG(wait_status);
  const rlimit no_core{};  // ours would replace the child's
  setrlimit(RLIMIT_CORE, &no_core);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  std::signal(signal, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
  return 128 + signal;  // the first process of a container cannot kill itself
}

}  // namespace dnnshim::harness
