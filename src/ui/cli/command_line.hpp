// Command lines that name no command: the short forms, and those of the tools that Warpglass can
// stand in for through a link.
#pragma once

#include "ui/cli/options.hpp"

namespace warpglass {

// The words with a command in front. They come back unchanged where none fits. Each way to ask
// for the version or the help becomes --version, --help or COMMAND --help.
Words with_command(const std::string& program_name, Words words);

}  // namespace warpglass
