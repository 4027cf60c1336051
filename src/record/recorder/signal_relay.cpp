#include "record/recorder/signal_relay.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "record/recorder/process_status.hpp"

namespace warpglass {
namespace {

constexpr std::array kEndingSignals = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
constexpr std::array kOtherSignals = {SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGURG, SIGPWR};
// How long a signal may take to wake the witness too, which is how late a passed-on signal comes.
constexpr int kWitnessPatienceMs = 50;

[[noreturn]] void be_witness(const sigset_t& signals, int pipe, int recorder) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Not "warpglass", so that `pkill warpglass` counts as aimed at the recorder alone.
  prctl(PR_SET_NAME, "signal-witness");
  release_inherited_files(KeptFiles::kNone);
  for (int fd = 0; fd < pipe; ++fd) {
    close(fd);
  }
  while (getppid() == recorder) {
    const auto signal = static_cast<char>(sigwaitinfo(&signals, nullptr));
    if (signal > 0 && write(pipe, &signal, 1) < 0) {
      break;
    }
  }
  _exit(0);
}

}  // namespace

SignalRelay::SignalRelay() {
  sigset_t signals;
  sigemptyset(&signals);
  std::ranges::for_each(kEndingSignals, [&](int signal) { sigaddset(&signals, signal); });
  std::ranges::for_each(kOtherSignals, [&](int signal) { sigaddset(&signals, signal); });
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) {
    sigaddset(&signals, signal);
  }
  // A closed terminal or a full quota must fail a write, not end the recorder.
  for (const int signal : {SIGCHLD, SIGPIPE, SIGXFSZ}) {
    sigaddset(&signals, signal);
  }
  pthread_sigmask(SIG_BLOCK, &signals, &inherited_.mask);
  const struct sigaction by_default{};
  sigaction(SIGCHLD, &by_default, &inherited_.child_action);

  int ends[2];
  const int recorder = getpid();
  witness_pid_ = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
  if (witness_pid_ < 0) {
    fail("cannot start a process: {}. Check `ulimit -u`.", system_error_text());
  }
  if (witness_pid_ == 0) {
    be_witness(signals, ends[1], recorder);
  }
  close(ends[1]);
  witness_ = FileDescriptor(ends[0]);
  signals_ = FileDescriptor(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

SignalRelay::~SignalRelay() {
  kill(witness_pid_, SIGKILL);
  waitpid(witness_pid_, nullptr, 0);
  relay(0);
  sigaction(SIGCHLD, &inherited_.child_action, nullptr);
  pthread_sigmask(SIG_SETMASK, &inherited_.mask, nullptr);
}

// The witness may have had several, in another order than ours. A signal that waits merges with its
// repeats, so it may also have had more of one, and those count only while ours has one waiting.
bool SignalRelay::witness_saw(int signal) {
  pollfd report{.fd = witness_.get(), .events = POLLIN};
  int& count = witnessed_[signal];
  char seen = 0;
  for (bool waits_for_core = true; waits_for_core; waits_for_core &= count == 0) {
    waits_for_core = status_of(witness_pid_).value_or(ProcessStatus()).is_running;
    while (poll(&report, 1, count > 0 ? 0 : kWitnessPatienceMs) > 0 &&
           read(report.fd, &seen, 1) == 1) {
      ++witnessed_[seen];
    }
  }
  sigset_t waiting;
  sigpending(&waiting);
  const bool has_more = count > 0 && sigismember(&waiting, signal) == 1;
  return std::exchange(count, has_more ? count - 1 : 0) > 0;
}

int SignalRelay::relay(int pid) {
  int ending = 0;
  signalfd_siginfo info{};
  while (read(signals_.get(), &info, sizeof info) == sizeof info) {
    const int signal = static_cast<int>(info.ssi_signo);
    const bool is_ending = std::ranges::count(kEndingSignals, signal) > 0;
    if (!is_ending && signal < SIGRTMIN && std::ranges::count(kOtherSignals, signal) == 0) {
      continue;
    }
    if (pid != 0 && !(witness_saw(signal) && getpgid(pid) == getpgrp())) {
      kill(pid, signal);
    }
    // Under nohup, a hang-up asks for nothing.
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    ending = is_ending && action.sa_handler != SIG_IGN ? signal : ending;
  }
  return ending;
}

}  // namespace warpglass
