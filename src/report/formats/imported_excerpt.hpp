// One of our own exports that holds less than its recording: an excerpt, or the part that --steps
// or --time chose. It names the part that it has whole and lists that part's steps, so that it is
// never read as a short run.
#pragma once

#include "report/formats/imported_run.hpp"

namespace warpglass {

struct ImportedExcerpt {
  // As in `stored.steps`.
  struct Step {
    Id process_id = 0;
    int64_t number = 0, start_ns = 0, end_ns = 0, host_start_ns = 0, host_end_ns = 0;
    std::string kind, sort, name, found_by;
  };

  std::string part;  // "steps 3 to 5", or "" where the file has every event and lacks only details.
  int64_t start_ns = 0, end_ns = 0, host_start_ns = 0;
  std::vector<Step> steps;
};

// Writes the part and its steps, and notes in `run` what the file is.
void write_excerpt(const ImportedExcerpt& excerpt, ImportedRun& run, ReportWriter& report);

// For a report that was imported from such a file, its `part`.
std::optional<std::string> read_excerpt(const Database& report);

std::string excerpt_sentence(std::string_view file, std::string_view part);

}  // namespace warpglass
