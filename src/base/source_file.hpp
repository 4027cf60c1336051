// Telling the user's source from that of libraries, and reading it for a report to show.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpglass {

// Whether a source file is the system's, the compiler's or an installed package's.
bool is_library_file(std::string_view file);

// The same rule as a regular expression, for the views that a report carries.
std::string library_file_regex();

// The lines of a file that a program's debug information names, with long ones cut. A program may
// have been built elsewhere, so a missing file is looked for in the folders of
// WARPGLASS_SOURCE_PATH, by the longest end of its path. Empty if it cannot be read, or is huge.
std::vector<std::string> read_source_lines(const std::string& file);

}  // namespace warpglass
