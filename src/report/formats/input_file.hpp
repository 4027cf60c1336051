// A file's bytes in order: unpacked where it is gzipped, without a byte-order mark, and in UTF-8
// where that mark says UTF-16, as PowerShell's ">" writes.
#pragma once

#include <memory>
#include <string>

#include "base/files.hpp"

struct gzFile_s;

namespace warpglass {

class InputFile {
 public:
  explicit InputFile(Path path);

  // Fills `buffer` unless the file ends first, and returns how many bytes it read.
  size_t read(char* buffer, size_t size);
  std::string read(size_t size);

  bool is_gzipped() const;

 private:
  size_t unpack(char* buffer, size_t size);
  bool decode_more();

  Path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::unique_ptr<void, int (*)(void*)> decoder_;
  std::string undecoded_;
  std::string ready_;
};

// The line that holds the byte at `offset`, counted from 1.
int64_t line_at(const Path& path, int64_t offset);

}  // namespace warpglass
