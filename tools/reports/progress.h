#pragma once

#include <unistd.h>

#include <cstdio>
#include <mutex>
#include <string>

#include "core/text.h"
#include "support/print.h"
#include "support/threads.h"

namespace dnnshim::harness {

// On standard error: a bar on a terminal, and a line every few seconds anywhere else. Any thread may use it.
class Progress {
 public:
  Progress(std::string activity, std::size_t total) : activity_(std::move(activity)), total_(total) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase_bar(); }

  // `line`, unless it is empty, goes to standard output without breaking the bar.
  void advance(const std::string& line = "") {
    const std::lock_guard lock(mutex_);
    ++done_;
    if (!line.empty()) {
      erase_bar();
      print(line + "\n");
    }
    if (seconds_now() - shown_at_ < (on_terminal_ ? 0.1 : 5)) return;
    shown_at_ = seconds_now();
    if (!on_terminal_) return note(concat(activity_, ": ", done_, " of ", total_));
    constexpr std::size_t kWidth = 40;
    const std::size_t filled = kWidth * done_ / total_;
    const std::string bar = std::string(filled, '#') + std::string(kWidth - filled, '.');
    std::fputs(concat("\r", activity_, " [", bar, "] ", done_, "/", total_).c_str(), stderr);
  }

 private:
  void erase_bar() const {
    if (on_terminal_) std::fputs("\r\033[K", stderr);
  }

  std::string activity_;
  std::size_t total_;
  std::size_t done_ = 0;
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  double shown_at_ = seconds_now();
  std::mutex mutex_;
};

}  // namespace dnnshim::harness
