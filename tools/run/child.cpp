#include "run/child.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "reports/report.h"
#include "run/group_witness.h"
#include "support/error.h"
#include "support/files.h"
#include "support/print.h"

namespace dnnshim::harness {
namespace {

[[noreturn]] void become(const Words& command) {
  // We cannot pass SIGKILL on.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments.front(), arguments.data());
  note(concat("dnnshim: cannot run ", command.front(), ": ", std::strerror(errno)));
  _exit(kCouldNotRun);
}

sigset_t only(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

// Lets a blocked signal take its course.
void suffer(int signal) {
  const sigset_t set = only(signal);
  std::raise(signal);
  sigprocmask(SIG_UNBLOCK, &set, nullptr);
  sigprocmask(SIG_BLOCK, &set, nullptr);
}

bool is_pending(int signal) {
  sigset_t pending;
  return sigpending(&pending) == 0 && sigismember(&pending, signal) == 1;
}

bool has_reached_child(siginfo_t signal, pid_t child, const GroupWitness& witness) {
  if (!witness.also_got(signal)) return false;
  // Ordinary signals that come close together count as one, but the witness may have seen two where we saw
  // one, or the reverse. `timeout` signals us and then the group.
  const sigset_t same = only(signal.si_signo);
  const timespec no_wait{};
  while (signal.si_signo < SIGRTMIN && sigtimedwait(&same, &signal, &no_wait) > 0) witness.also_got(signal);
  return getpgid(child) == getpgrp();
}

bool is_stop(int signal) { return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU; }

void pass_on(const siginfo_t& signal, pid_t child, const GroupWitness& witness) {
  const int number = signal.si_signo;
  if (number == SIGCHLD || signal.si_pid == getpid()) return;  // such as SIGPIPE, from a line of ours
  const bool has_it = has_reached_child(signal, child, witness);
  if (is_stop(number) && is_pending(SIGCONT)) return;  // which came later
  if (!has_it) kill(child, number);
}

// The shell watches us, not the program, and takes the terminal back when we stop. So we stop after the
// program, which may still read from the terminal or restore its modes. A program that is stopped alone
// leaves us running.
class JobControl {
 public:
  void note_signal(int signal) {
    if (is_stop(signal)) request_ = signal;
    if (signal == SIGCONT) request_ = 0;
  }

  void note_child(int wait_status) { has_child_stopped_ = WIFSTOPPED(wait_status); }

  void stop_if_due() {
    if (request_ != 0 && has_child_stopped_ && !is_pending(SIGCONT)) suffer(std::exchange(request_, 0));
  }

 private:
  int request_ = 0;
  bool has_child_stopped_ = false;
};

// Empty if there is none.
std::string search_path(const std::string& name) {
  Words paths = {name};
  if (!contains(name, "/")) {
    const std::string folders = read_variable("PATH");
    paths = split(folders.empty() ? "/bin:/usr/bin" : folders, ":");
    for (std::string& path : paths) path += "/" + name;
  }
  for (const std::string& path : paths) {
    if (is_file(path) && access(path.c_str(), X_OK) == 0) return path;
  }
  return {};
}

}  // namespace

bool is_program(const std::string& name) { return !search_path(name).empty(); }

std::string find_program(const std::string& name) {
  if (std::string path = search_path(name); !path.empty()) return path;
  throw Error("cannot run ", name, ": there is no such program, or it is not executable",
              name.ends_with(".py") ? "; put python3 before it" : "");
}

int run_child(const Words& command, const std::function<void()>& when_idle) {
  sigset_t awaited;
  sigset_t inherited;
  sigfillset(&awaited);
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
  const GroupWitness witness;
  const timespec second{1, 0};
  for (JobControl job;;) {
    for (int status = 0; waitpid(child, &status, WNOHANG | WUNTRACED | WCONTINUED) == child;) {
      if (WIFEXITED(status) || WIFSIGNALED(status)) return status;
      job.note_child(status);
    }
    job.stop_if_due();
    if (siginfo_t signal{}; sigtimedwait(&awaited, &signal, &second) > 0) {
      pass_on(signal, child, witness);
      job.note_signal(signal.si_signo);
    } else {
      when_idle();
    }
  }
}

bool has_failed(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return WEXITSTATUS(wait_status) != 0;
  return WTERMSIG(wait_status) == SIGABRT || WTERMSIG(wait_status) == SIGSEGV;
}

int end_like_child(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return WEXITSTATUS(wait_status);
  const int signal = WTERMSIG(wait_status);
  const rlimit no_core{};  // ours would replace the child's
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(signal, SIG_DFL);
  suffer(signal);
  return 128 + signal;  // the first process of a container cannot kill itself
}

}  // namespace dnnshim::harness
