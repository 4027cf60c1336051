#include "record/gpu/pm_image.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"

namespace warpglass {
namespace {

std::span<uint8_t> map(int fd, size_t size, int sharing) {
  void* memory = ftruncate(fd, static_cast<off_t>(size)) == 0
                     ? mmap(nullptr, size, PROT_READ | PROT_WRITE, sharing, fd, 0)
                     : MAP_FAILED;
  if (memory == MAP_FAILED) {
    fail("there is no memory for them ({}). Lower --gpu-metrics-frequency.", system_error_text());
  }
  return {static_cast<uint8_t*>(memory), size};
}

}  // namespace

PmImage::PmImage(size_t size)
    : file_(memfd_create("samples", MFD_CLOEXEC)), bytes_(map(file_.get(), size, MAP_SHARED)) {}

PmImage::PmImage(const PmImage* empty)
    : empty_(empty), bytes_(map(empty->file_.get(), empty->size(), MAP_PRIVATE)) {}

PmImage::~PmImage() { munmap(data(), size()); }

void PmImage::clear(size_t kept_bytes) {
  const size_t page = getpagesize();
  const size_t kept = std::min((kept_bytes / page + 1) * page, size());
  std::copy_n(empty_->data(), kept, data());
  madvise(data() + kept, size() - kept, MADV_DONTNEED);
}

}  // namespace warpglass
