// A file's bytes in order, unpacked where it is gzipped.
#pragma once

#include <string>

#include "base/files.hpp"

struct gzFile_s;

namespace warpglass {

class InputFile {
 public:
  explicit InputFile(Path path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  // Fills `buffer` unless the file ends first, and returns how many bytes it read.
  size_t read(char* buffer, size_t size);
  std::string read(size_t size);

  bool is_gzipped() const;

 private:
  Path path_;
  gzFile_s* file_;
};

// The line that holds the byte at `offset`, counted from 1.
int64_t line_at(const Path& path, int64_t offset);

}  // namespace warpglass
