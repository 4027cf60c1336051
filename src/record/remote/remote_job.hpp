// One run of Warpglass on another machine. The package is copied there once, under
// ~/.cache/warpglass, and each job has a folder beside it until its files are safely back.
#pragma once

#include "record/remote/ssh.hpp"

namespace warpglass {

// Tells the run on the other machine which folder its reports will be brought to.
constexpr const char* kLocalFolderVariable = "WARPGLASS_LOCAL_FOLDER";

class RemoteJob {
 public:
  // Prepares `warpglass OPTIONS -- PROGRAM`, where `options` begins with the command, to write the
  // report that -o would call `pattern`, and that will be brought to `local_folder`.
  RemoteJob(const SshHost& host, const std::vector<std::string>& options, const Path& local_folder,
            const std::string& pattern, const std::vector<std::string>& program);

  // Returns the exit status. Input and output are our own.
  int run() const;

  // Ends the recording if it still runs, and returns a local folder with all that it wrote.
  Path fetch() const;

  void remove() const;

  // Where its files are, as scp names the place.
  std::string place() const { return host_.name() + ':' + folder_ + "/out"; }

 private:
  // Returns what the script printed.
  std::string run_script(const std::string& script) const;
  void copy_package(const std::string& package) const;

  const SshHost& host_;
  ScratchFolder local_;
  std::string folder_;
};

}  // namespace warpglass
