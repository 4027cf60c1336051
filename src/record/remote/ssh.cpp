#include "record/remote/ssh.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/error.hpp"

namespace warpglass {

int run_command(const std::vector<std::string>& words, Spawning how) {
  sigset_t awaited;
  sigset_t before;
  sigemptyset(&awaited);
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP}) {
    sigaddset(&awaited, signal);
  }
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &awaited, &before);

  how.blocked_signals = &before;
  const int pid = spawn(words, std::move(how));
  const int error = errno;

  int status = 0;
  while (pid != 0 && waitpid(pid, &status, WNOHANG) == 0) {
    if (const int signal = sigwaitinfo(&awaited, nullptr); signal > 0 && signal != SIGCHLD) {
      kill(pid, signal);
    }
  }
  // Ctrl-C reaches us both, and the command may have ended of it before we looked.
  const timespec no_wait{};
  while (sigtimedwait(&awaited, nullptr, &no_wait) > 0) {
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
  if (pid == 0) {
    errno = error;
    fail("--remote cannot run {}: {}. Install it, or put it on PATH.", words[0],
         system_error_text());
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

// All commands share one connection, so that a password is asked for once. Where the user shares
// connections already, theirs is used. A socket's path must be short.
SshHost::SshHost(const std::string& destination) : destination_(destination), folder_("/tmp") {
  if (destination.empty() || destination.starts_with('-')) {
    fail<UsageError>("--remote takes [USER@]HOST as ssh does, not `{}`.", destination);
  }
  const Path settings = folder_.path() / "settings";
  run_command({"ssh", "-G", "--", destination}, {.input = "/dev/null", .output = settings});
  if (read_file(settings).find("\ncontrolpath ") == std::string::npos) {
    ssh_.insert(ssh_.end(), {"-o", "ControlMaster=auto", "-o", "ControlPersist=30", "-o",
                             "ControlPath=" + (folder_.path() / "socket").string()});
  }
}

int SshHost::run(const std::string& command, Spawning how, bool wants_terminal) const {
  std::vector<std::string> words = ssh_;
  words.insert(words.end(), {wants_terminal ? "-t" : "-T", "--", destination_, command});
  return run_command(words, std::move(how));
}

SshHost::~SshHost() {
  if (std::error_code none; std::filesystem::exists(folder_.path() / "socket", none)) {
    std::vector<std::string> words = ssh_;
    words.insert(words.end(), {"-q", "-O", "exit", "--", destination_});
    try {
      run_command(words, {.input = "/dev/null", .output = "/dev/null"});
    } catch (const Error& error) {
      notice("{}", error.what());
    }
  }
}

}  // namespace warpglass
