// The screens of --help.
#pragma once

#include "ui/cli/command.hpp"

namespace warpglass {

// What a command takes, found by asking it for its help.
CommandSyntax syntax_of(const Command& command);

std::string overview_help();
std::string command_help(const CommandSyntax& syntax);

}  // namespace warpglass
