// Reading the user's source, for the lines that a report shows.
#pragma once

#include <string>
#include <vector>

namespace warpglass {

// The lines of a file that a program's debug information names, with long ones cut. A program may
// have been built elsewhere, so a missing file is looked for in the folders of
// WARPGLASS_SOURCE_PATH, by the longest end of its path. Empty if it cannot be read, or is huge.
std::vector<std::string> read_source_lines(const std::string& file);

}  // namespace warpglass
