// --remote, which every command that records a program has.
#pragma once

#include "base/files.hpp"
#include "ui/cli/command.hpp"

namespace warpglass {

// Runs the command here or, if its options ask for that, on another machine.
int run_here_or_remotely(const Command& command, Options& options);

}  // namespace warpglass
