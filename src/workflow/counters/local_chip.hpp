// Which chip is in this machine, known without starting CUDA.
#pragma once

#include <optional>
#include <string>

namespace warpglass {

// The chip that stands for the compute capability of the first GPU in CUDA_VISIBLE_DEVICES. Empty
// with no driver, or for a GPU whose counters cannot be read.
std::optional<std::string> local_chip();

// `given` as chip_named() gives it, or the local chip. Throws UsageError with neither.
std::string given_or_local_chip(const std::string& given);

}  // namespace warpglass
