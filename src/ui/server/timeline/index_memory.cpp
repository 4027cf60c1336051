#include "ui/server/timeline/index_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "base/files.hpp"
#include "base/sleep.hpp"

namespace warpglass {
namespace {

// Half of it holds the index of ten million events, which is more than most reports have.
constexpr size_t kBudgetBytes = size_t{600} << 20;
// Smaller arrays stay on the heap, since a process may have only so many mappings.
constexpr size_t kLeastMappedBytes = 256 << 10;
// Copying an array touches about 50 MB in that time.
constexpr std::chrono::milliseconds kWatchPeriod{25};

// Null where it fails. The room is taken at once, since a full disk would later be a signal.
void* map_scratch_file(size_t bytes) {
  std::error_code error;
  std::string name = std::filesystem::temp_directory_path(error) / "warpglass-index-XXXXXX";
  const FileDescriptor file(error ? -1 : mkostemp(name.data(), O_CLOEXEC));
  if (file.get() < 0 || unlink(name.c_str()) != 0 ||
      posix_fallocate(file.get(), 0, static_cast<off_t>(bytes)) != 0) {
    return nullptr;
  }
  void* array = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  return array == MAP_FAILED ? nullptr : array;
}

// Of all that this process has mapped from files, its code too.
size_t resident_file_bytes() {
  size_t all_pages = 0;
  size_t resident_pages = 0;
  size_t file_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages >> file_pages;
  return file_pages * sysconf(_SC_PAGESIZE);
}

}  // namespace

IndexMemory& IndexMemory::shared() {
  // It is never destroyed, since a request may still be reading as the process ends.
  static auto* const memory = new IndexMemory(kBudgetBytes);
  return *memory;
}

void* IndexMemory::allocate(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (bytes >= kLeastMappedBytes && heap_bytes_ + bytes > half_bytes_) {
    if (void* array = map_scratch_file(bytes)) {
      mapped_.emplace(array, bytes);
      if (!watcher_.joinable()) {
        watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
      }
      return array;
    }
  }
  void* array = operator new(bytes);
  heap_bytes_ += bytes;
  return array;
}

void IndexMemory::deallocate(void* array, size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (mapped_.erase(array) > 0) {
    munmap(array, bytes);
  } else {
    operator delete(array);
    heap_bytes_ -= bytes;
  }
}

void IndexMemory::release_mapped_pages() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [array, bytes] : mapped_) {
    madvise(array, bytes, MADV_DONTNEED);
  }
}

void IndexMemory::watch(const std::stop_token& stop) {
  while (sleep_unless_stopped(stop, kWatchPeriod)) {
    if (resident_file_bytes() > half_bytes_) {
      release_mapped_pages();
    }
  }
}

}  // namespace warpglass
