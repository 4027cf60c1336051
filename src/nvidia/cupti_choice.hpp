// The copies of CUPTI on this machine. The collector picks among them inside the program, where it
// also knows the driver and whether a copy is loaded already.
#pragma once

#include <map>
#include <optional>

#include "base/files.hpp"

namespace warpglass {

struct CuptiCopies {
  std::optional<Path> named;  // By WARPGLASS_CUPTI.
  std::optional<Path> own;
  std::map<int, Path> by_cuda_major;
};

// Fails if WARPGLASS_CUPTI names no file.
CuptiCopies find_cupti_copies();

// The copy that a program which brings none of its own would get.
std::optional<Path> cupti_for_driver(const CuptiCopies& copies, int cuda_major);

}  // namespace warpglass
