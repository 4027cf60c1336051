// Which binary lies at which address of a process.
#pragma once

#include <map>
#include <mutex>
#include <tuple>

#include "record/cpu/thread_observer.hpp"

namespace warpglass {

struct Mapping {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t file_offset = 0;
  std::string path;  // As the kernel gives it, perhaps with " (deleted)".
};

// The mappings of code in /proc/PID/maps; none if the process is gone.
std::vector<Mapping> read_code_mappings(uint32_t pid);

// Opens each binary once, as soon as it is known, and keeps it. Safe from any thread.
class Binaries {
 public:
  // Null for memory that is no file's. A file that cannot be read gives an empty Binary.
  const Binary* open(uint32_t pid, const Mapping& mapping);

  // For a binary that was loaded some time ago: the file at `path` may be another by now.
  const Binary* open(uint32_t pid, const std::string& path, std::string_view build_id,
                     uint64_t address_inside);

 private:
  const Binary* open_file(const std::string& name, const std::string& source);

  std::mutex mutex_;
  std::unique_ptr<Binary> vdso_ = Binary::vdso();
  // By name, device, inode and time of last change.
  std::map<std::tuple<std::string, uint64_t, uint64_t, int64_t>, std::unique_ptr<Binary>> files_;
};

class AddressSpace {
 public:
  // Replaces whatever was mapped there.
  void map(const Mapping& mapping, const Binary* binary);
  CodeAddress find(uint64_t address) const;

 private:
  struct Region {
    uint64_t end;
    const Binary* binary;
    uint64_t bias;
  };
  std::map<uint64_t, Region> regions_;
};

}  // namespace warpglass
