// The TOML files of this folder, parsed. This keeps toml++ in one translation unit.
#pragma once

#include "analysis/kernel/explanations.hpp"
#include "analysis/kernel/sections.hpp"
#include "base/embedded.hpp"

namespace warpglass {

// Throws Error, naming `path` and the line.
SectionDefinition parse_section(std::string_view content, const std::string& path);

std::vector<KernelExplanation> parse_explanations(std::span<const EmbeddedFile> files);

}  // namespace warpglass
