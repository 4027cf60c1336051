// Running commands on another machine through the user's own ssh, with their configuration.
#pragma once

#include <vector>

#include "base/spawn.hpp"

namespace warpglass {

// Returns the exit status as a shell gives it. SIGTERM, SIGHUP and SIGINT are passed on to the
// command, and do not end us.
int run_command(const std::vector<std::string>& words, Spawning how);

class SshHost {
 public:
  static constexpr int kSshFailed = 255;

  // Fails if `destination` could be taken for an option.
  explicit SshHost(const std::string& destination);
  SshHost(const SshHost&) = delete;
  SshHost& operator=(const SshHost&) = delete;
  ~SshHost();

  const std::string& name() const { return destination_; }

  // The login shell reads `command`, and may be any shell: keep it to plain words.
  int run(const std::string& command, Spawning how, bool wants_terminal = false) const;

 private:
  std::string destination_;
  ScratchFolder folder_;
  std::vector<std::string> ssh_ = {"ssh"};
};

}  // namespace warpglass
