// Merging the passes of a kernel, which needs no GPU.
#pragma once

#include <string>
#include <string_view>

namespace warpglass {

// A counter image with one range, into which passes from other images are merged.
class MergedImage {
 public:
  // Starts empty, for the metrics and the device of `model`.
  explicit MergedImage(std::string_view model);
  MergedImage(const MergedImage&) = delete;
  MergedImage& operator=(const MergedImage&) = delete;
  ~MergedImage();

  void add(std::string_view image, size_t range);
  std::string_view bytes() const { return bytes_; }

 private:
  std::string bytes_;
  void* combiner_ = nullptr;
};

}  // namespace warpglass
