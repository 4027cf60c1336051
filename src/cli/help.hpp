// The screens of --help.
#pragma once

#include "cli/syntax.hpp"

namespace warpglass {

std::string overview_help();
std::string command_help(const CommandSyntax& syntax);

}  // namespace warpglass
