// The user's own questions:
//
//   kernel:NAME=2x   range:NAME=4x   function:NAME=4x
//   no-waits   pinned-copies   graph   overlap   no-allocations
#pragma once

#include "analysis/graph/model.hpp"

namespace warpglass {

struct WhatIf {
  std::string assumes;
  Fix fix;
};

// Fails with a UsageError on wrong syntax. That needs no report, so it can be checked first.
void check_question(const std::string& question);

// Fails where the report has nothing by that name.
WhatIf parse_question(const std::string& question, const Database& report, const Model& model);

}  // namespace warpglass
