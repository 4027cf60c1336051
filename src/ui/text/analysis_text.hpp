// An analysis for people and for scripts.
#pragma once

#include "analysis/results.hpp"
#include "ui/text/json.hpp"
#include "ui/text/terminal.hpp"

namespace warpglass {

// For a headline. A long command loses its folders first.
std::string short_command(const std::string& command);

// The caveats, the time split and the findings and, with `in_full`, also the steps, the idle
// causes, the critical path and the kernels.
std::string analysis_text(const Analysis& analysis, const Style& style, bool in_full);

// The first `count` findings, one line each.
std::string top_findings_text(const Analysis& analysis, const Style& style, size_t count);

std::string analysis_markdown(const Analysis& analysis);

// A row for each finding or, if questions were asked, for each of those.
Table analysis_table(const Analysis& analysis);

// docs/reference/analysis.md lists the keys.
Json analysis_json(const Analysis& analysis);

}  // namespace warpglass
