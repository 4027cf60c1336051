#include "nvidia/cupti_choice.hpp"

#include <cstdlib>

#include "base/error.hpp"
#include "nvidia/cuda_versions.hpp"
#include "nvidia/locate.hpp"

namespace warpglass {
namespace fs = std::filesystem;

CuptiCopies find_cupti_copies() {
  CuptiCopies copies;
  if (const char* named = std::getenv("WARPGLASS_CUPTI"); named != nullptr && *named != '\0') {
    if (!fs::is_regular_file(named)) {
      fail("WARPGLASS_CUPTI names {}, which is no file. Give the path of a libcupti.so.", named);
    }
    copies.named = fs::absolute(named);
  }
  const Path own = install_folder() / text("lib/warpglass/libcupti.so.{}", kOwnCuda);
  if (fs::exists(own)) {
    copies.own = own;
  }
  for (int major = kOldestCuda; major <= (copies.own ? kOwnCuda - 1 : kOwnCuda); ++major) {
    if (const auto found = find_cuda_file(text("libcupti.so.{}", major))) {
      copies.by_cuda_major[major] = *found;
    }
  }
  return copies;
}

std::optional<Path> cupti_for_driver(const CuptiCopies& copies, int cuda_major) {
  if (copies.named || (copies.own && cuda_major >= kOwnCuda)) {
    return copies.named ? copies.named : copies.own;
  }
  const auto newer = copies.by_cuda_major.upper_bound(cuda_major);
  return newer == copies.by_cuda_major.begin() ? std::nullopt
                                               : std::optional(std::prev(newer)->second);
}

}  // namespace warpglass
