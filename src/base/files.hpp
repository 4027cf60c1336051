// Files and folders, owned.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace warpglass {

using Path = std::filesystem::path;

class FileDescriptor {
 public:
  explicit FileDescriptor(int fd = -1) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

// A new folder that only this user can enter, removed with its contents on destruction.
class ScratchFolder {
 public:
  // Under TMPDIR unless `parent` is given.
  explicit ScratchFolder(const Path& parent = {});
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

// Empty, with errno set, where the file cannot be read.
std::optional<std::string> try_read_file(const Path& path);
std::string read_file(const Path& path);
void write_file(const Path& path, std::string_view content);

// False, with errno set, unless every byte was written.
bool write_all(int fd, std::string_view bytes);

// Puts a copy of `source` at `target` such that a crash leaves the old file or the whole new one.
void publish_file(const Path& source, const Path& target);

// The folder that holds bin/warpglass and lib/warpglass.
Path install_folder();

}  // namespace warpglass
