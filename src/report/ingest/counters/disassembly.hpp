// From a cubin to instructions with their PTX and source lines, through nvdisasm.
#pragma once

#include <set>

#include "report/ingest/counters/listing.hpp"

namespace warpglass {

struct Disassembly {
  Listing functions;
  bool is_debug_build = false;
  std::string problem;  // Why there are no instructions, and the next step.
};

Disassembly disassemble(std::string_view cubin, const std::set<std::string>& functions);

}  // namespace warpglass
