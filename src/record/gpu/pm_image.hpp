// Room for decoded PM samples, which take up to 50 KB each.
//
// A decoding drops what does not fit, so an image must hold the longest backlog, though it mostly
// holds a few milliseconds. Each is therefore a private mapping of one empty image, and only the
// part in use takes memory of its own, or time to clear.
#pragma once

#include <cstdint>
#include <span>

#include "base/files.hpp"

namespace warpglass {

class PmImage {
 public:
  // The empty one, for CUPTI to initialize.
  explicit PmImage(size_t size);
  // A copy of it, which it must outlive.
  explicit PmImage(const PmImage* empty);
  PmImage(const PmImage&) = delete;
  PmImage& operator=(const PmImage&) = delete;
  ~PmImage();

  uint8_t* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }

  // Makes a copy empty again. Its first `kept_bytes` stay in memory, ready for use.
  void clear(size_t kept_bytes);

 private:
  const PmImage* empty_ = nullptr;
  FileDescriptor file_;
  std::span<uint8_t> bytes_;
};

}  // namespace warpglass
