// --remote, which every command that records a program has.
#pragma once

#include "base/files.hpp"
#include "cli/command.hpp"

namespace warpglass {

// Runs the command here or, if its options ask for that, on another machine.
int run_here_or_remotely(const Command& command, Options& options);

// A report's path as a word for the user's shell. In a remote run, that is where it will be once it
// has been brought back.
std::string path_for_user(const Path& report);

}  // namespace warpglass
