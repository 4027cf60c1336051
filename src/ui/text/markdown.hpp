// Markdown, for pull requests and issue trackers.
#pragma once

#include <string_view>

#include "base/result.hpp"

namespace warpglass {

// Escaped, so that a name from a report stays text.
std::string markdown_text(std::string_view text);

std::string table_markdown(const Table& table);

}  // namespace warpglass
