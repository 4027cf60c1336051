#include "report/formats/input_file.hpp"

#include <iconv.h>
#include <zlib.h>

#include <algorithm>

#include "base/error.hpp"

namespace warpglass {
namespace {

// Real traces shrink to between a fifth and a fortieth. A small file may shrink by any factor.
constexpr int64_t kMostExpansion = 200;
constexpr int64_t kSmallBytes = 32 << 20;

}  // namespace

InputFile::InputFile(Path path)
    : path_(std::move(path)),
      file_(gzopen(path_.c_str(), "rbe"), gzclose),
      decoder_(nullptr, iconv_close),
      ready_(3, '\0') {
  if (!file_) {
    fail("cannot read {}: {}.", path_.string(), system_error_text());
  }
  gzbuffer(file_.get(), 128 << 10);
  ready_.resize(unpack(ready_.data(), ready_.size()));
  if (ready_ == "\xEF\xBB\xBF") {
    ready_.clear();
  } else if (ready_.starts_with("\xFF\xFE") || ready_.starts_with("\xFE\xFF")) {
    iconv_t decoder = iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<intptr_t>(decoder) == -1) {
      fail("{} is UTF-16, which this system cannot convert. Save it as UTF-8.", path_.string());
    }
    decoder_.reset(decoder);
    undecoded_.swap(ready_);
  }
}

size_t InputFile::unpack(char* buffer, size_t size) {
  const size_t count = gzfread(buffer, 1, size, file_.get());
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) {
    fail("cannot read {}: {}.", path_.string(), system_error_text());
  }
  const int64_t packed_bytes = gzoffset(file_.get());
  if (status != Z_OK) {
    fail("{} is {} after {} bytes of its gzip data. Copy it again from where it was recorded.",
         path_.string(), status == Z_BUF_ERROR ? "cut short" : "damaged", packed_bytes);
  }
  if (gztell(file_.get()) > std::max(kSmallBytes, kMostExpansion * packed_bytes)) {
    fail(
        "{} unpacks to over {} times its size, which is the limit. If it is a real recording, "
        "unpack it with gunzip first.",
        path_.string(), kMostExpansion);
  }
  return count;
}

bool InputFile::decode_more() {
  constexpr size_t kBytes = 1 << 16;
  const size_t kept = undecoded_.size();
  undecoded_.resize(kept + kBytes);
  const size_t count = unpack(&undecoded_[kept], kBytes);
  char* from = undecoded_.data();
  size_t left = kept + count;
  size_t room = 2 * left;
  ready_.resize(ready_.size() + room);
  char* to = &ready_[ready_.size() - room];
  iconv(decoder_.get(), &from, &left, &to, &room);
  ready_.resize(ready_.size() - room);
  undecoded_ = std::string(from, left);
  // The next bytes may finish a character, which has at most four.
  if (left >= (count == 0 ? 1 : 4)) {
    fail("{} is not valid UTF-16 at byte {}. Copy it again, or save it as UTF-8.", path_.string(),
         gztell(file_.get()) - static_cast<int64_t>(left));
  }
  return count > 0;
}

size_t InputFile::read(char* buffer, size_t size) {
  while (decoder_ && ready_.size() < size && decode_more()) {
  }
  const size_t count = ready_.copy(buffer, size);
  ready_.erase(0, count);
  return count + (decoder_ ? 0 : unpack(buffer + count, size - count));
}

std::string InputFile::read(size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(read(bytes.data(), size));
  return bytes;
}

bool InputFile::is_gzipped() const { return gzdirect(file_.get()) == 0; }

int64_t line_at(const Path& path, int64_t offset) {
  InputFile file(path);
  int64_t line = 1;
  for (std::string bytes; !(bytes = file.read(std::min<int64_t>(offset, 1 << 16))).empty();) {
    line += std::ranges::count(bytes, '\n');
    offset -= std::ssize(bytes);
  }
  return line;
}

}  // namespace warpglass
