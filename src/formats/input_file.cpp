#include "formats/input_file.hpp"

#include <zlib.h>

#include <algorithm>

#include "base/error.hpp"

namespace warpglass {

InputFile::InputFile(Path path) : path_(std::move(path)), file_(gzopen(path_.c_str(), "rbe")) {
  if (file_ == nullptr) {
    fail("cannot read {}: {}.", path_.string(), system_error_text());
  }
  gzbuffer(file_, 128 << 10);
}

InputFile::~InputFile() { gzclose(file_); }

size_t InputFile::read(char* buffer, size_t size) {
  const size_t count = gzfread(buffer, 1, size, file_);
  int status = Z_OK;
  gzerror(file_, &status);
  if (status == Z_ERRNO) {
    fail("cannot read {}: {}.", path_.string(), system_error_text());
  }
  if (status != Z_OK) {
    fail("{} is {} after {} bytes of its gzip data. Copy it again from where it was recorded.",
         path_.string(), status == Z_BUF_ERROR ? "cut short" : "damaged", gzoffset(file_));
  }
  return count;
}

std::string InputFile::read(size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(read(bytes.data(), size));
  return bytes;
}

bool InputFile::is_gzipped() const { return gzdirect(file_) == 0; }

int64_t line_at(const Path& path, int64_t offset) {
  InputFile file(path);
  int64_t line = 1;
  for (std::string bytes; !(bytes = file.read(std::min<int64_t>(offset, 1 << 20))).empty();) {
    line += std::ranges::count(bytes, '\n');
    offset -= std::ssize(bytes);
  }
  return line;
}

}  // namespace warpglass
