// The JSON that `details` and the viewer both give about a kernel. Each adds keys of its own.
#pragma once

#include "analysis/kernel/rules.hpp"
#include "analysis/kernel/sections.hpp"
#include "ui/text/json.hpp"

namespace warpglass {

Json kernel_finding_json(const KernelFinding& found);

// A section without its tables.
Json section_values_json(const Section& section);

Json counters_json(const CodeCounters& counts);
// These two hold their counters' keys too.
Json line_json(const SourceLine& line);
Json instruction_json(const Instruction& instruction);

}  // namespace warpglass
