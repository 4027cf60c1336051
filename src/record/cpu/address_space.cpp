#include "record/cpu/address_space.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cinttypes>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/words.hpp"

namespace warpglass {

std::vector<Mapping> read_code_mappings(uint32_t pid) {
  std::vector<Mapping> mappings;
  const std::string maps = try_read_file(text("/proc/{}/maps", pid)).value_or("");
  for (const std::string& line : split(maps, '\n')) {
    const std::vector<std::string> fields = split(line, ' ');
    if (fields.size() < 6 || fields[1].find('x') == std::string::npos) {
      continue;
    }
    size_t dash = 0;
    const uint64_t start = std::stoull(fields[0], &dash, 16);
    mappings.push_back({start, std::stoull(fields[0].substr(dash + 1), nullptr, 16),
                        std::stoull(fields[2], nullptr, 16), line.substr(line.find(fields[5]))});
  }
  return mappings;
}

const Binary* Binaries::open_file(const std::string& name, const std::string& source) {
  // A path under /proc ends with its process, and must not leave the file known as unreadable.
  const FileDescriptor file(::open(source.c_str(), O_PATH | O_CLOEXEC));
  struct stat status{};
  fstat(file.get(), &status);
  const int64_t changed_ns = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<Binary>& binary = files_[{name, status.st_dev, status.st_ino, changed_ns}];
  if (!binary) {
    binary = std::make_unique<Binary>(name, text("/proc/self/fd/{}", file.get()));
  }
  return binary.get();
}

const Binary* Binaries::open(uint32_t pid, const Mapping& mapping) {
  constexpr std::string_view kDeleted = " (deleted)";
  if (mapping.path == "[vdso]") {
    return vdso_.get();
  }
  if (!mapping.path.starts_with('/') || mapping.path.starts_with("//")) {
    return nullptr;
  }
  const bool is_deleted = mapping.path.ends_with(kDeleted);
  const std::string name =
      mapping.path.substr(0, mapping.path.size() - (is_deleted ? kDeleted.size() : 0));
  // The first is the very file that is mapped, but takes privilege. The second sees the mounts of
  // the process. The third outlives it.
  const Binary* binary =
      open_file(name, text("/proc/{}/map_files/{:x}-{:x}", pid, mapping.start, mapping.end));
  if (binary->empty() && !is_deleted) {
    binary = open_file(name, text("/proc/{}/root{}", pid, name));
  }
  return binary->empty() && !is_deleted ? open_file(name, name) : binary;
}

const Binary* Binaries::open(uint32_t pid, const std::string& path, std::string_view build_id,
                             uint64_t address_inside) {
  if (path.starts_with("linux-vdso")) {
    return vdso_.get();
  }
  std::error_code unresolved;
  const std::string resolved = std::filesystem::canonical(path, unresolved);
  const Binary* binary = open_file(unresolved ? path : resolved, path);
  if (!binary->empty() && binary->build_id() == build_id) {
    return binary;
  }
  for (const Mapping& mapping : read_code_mappings(pid)) {
    if (address_inside >= mapping.start && address_inside < mapping.end) {
      binary = open(pid, mapping);
    }
  }
  const bool is_same = binary != nullptr && !binary->empty() && binary->build_id() == build_id;
  return is_same ? binary : open_file(path, "");
}

void AddressSpace::map(const Mapping& mapping, const Binary* binary) {
  auto region = regions_.lower_bound(mapping.start);
  if (region != regions_.begin() && std::prev(region)->second.end > mapping.start) {
    --region;
  }
  while (region != regions_.end() && region->first < mapping.end) {
    const auto [start, old] = *region;
    region = regions_.erase(region);
    if (start < mapping.start) {
      regions_[start] = {mapping.start, old.binary, old.bias};
    }
    if (old.end > mapping.end) {
      regions_[mapping.end] = old;
    }
  }
  if (binary != nullptr) {
    const uint64_t bias = mapping.start - binary->address_of_code(mapping.file_offset);
    regions_[mapping.start] = {mapping.end, binary, bias};
  }
}

CodeAddress AddressSpace::find(uint64_t address) const {
  const auto after = regions_.upper_bound(address);
  if (after == regions_.begin()) {
    return {};
  }
  const Region& region = std::prev(after)->second;
  return address < region.end ? CodeAddress{region.binary, address - region.bias} : CodeAddress();
}

}  // namespace warpglass
