#include "record/recorder/inherited_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.hpp"
#include "record/recorder/process_status.hpp"

namespace warpglass {
namespace {

// Listed before `main` can open any. The listing's own descriptor is closed by now.
const std::vector<int> kInherited = [] {
  std::vector<int> files = own_descriptors();
  std::erase_if(files, [](int fd) { return fd <= STDERR_FILENO || fcntl(fd, F_GETFD) != 0; });
  return files;
}();

void set_flags(int flags) {
  for (const int fd : kInherited) {
    fcntl(fd, F_SETFD, flags);
  }
}

}  // namespace

void hold_back_inherited_files() { set_flags(FD_CLOEXEC); }

void pass_on_inherited_files() { set_flags(0); }

// Their numbers stay taken, so that no file of ours is mistaken for one.
void release_inherited_files(KeptFiles kept) {
  if (kept == KeptFiles::kAll) {
    return;
  }
  const FileDescriptor nowhere(open("/dev/null", O_RDWR | O_CLOEXEC));
  dup2(nowhere.get(), STDIN_FILENO);
  if (kept == KeptFiles::kNone) {
    dup2(nowhere.get(), STDOUT_FILENO);
  }
  for (const int fd : kInherited) {
    dup3(nowhere.get(), fd, O_CLOEXEC);
  }
}

}  // namespace warpglass
