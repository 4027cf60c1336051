// Where NVIDIA's files are on this machine. Only libcupti may ship with Warpglass; libnvperf_* and
// nvdisasm come from the user's CUDA toolkit, conda environment or Python wheels.
#pragma once

#include <optional>
#include <vector>

#include "base/files.hpp"

namespace warpglass {

// Every file of that name, the preferred first: in WARPGLASS_CUDA_PATH (a list of folders), in our
// own package, in LD_LIBRARY_PATH, in the toolkit, and in the environments of the Pythons on PATH.
std::vector<Path> find_cuda_files(const std::string& name);

std::optional<Path> find_cuda_file(const std::string& name);

}  // namespace warpglass
