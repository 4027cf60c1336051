// Reading what nvdisasm prints.
#pragma once

#include "nvidia/cubin.hpp"
#include "report/kernels/source.hpp"

namespace warpglass {

// Each function's instructions, by its mangled name.
using Listing = std::map<std::string, std::vector<Instruction>>;

// The PTX statements come from `cubin`.
Listing read_listing(const std::vector<std::string>& lines, const Cubin& cubin);

}  // namespace warpglass
