// What one of our own Chrome exports says of the part of its recording that it holds.
#pragma once

#include "report/formats/chrome/events.hpp"
#include "report/formats/imported_excerpt.hpp"

namespace warpglass {

// The name of the metadata event for each of that part's steps. Its arguments are the columns of
// `stored.steps`.
constexpr std::string_view kWholeStepEvent = "warpglass_step";

class ExcerptReader {
 public:
  void add_step(const ChromeEvent& event, Id process_id);
  // For a file that is no excerpt it does nothing.
  void write(const ChromeMetadata& metadata, ImportedRun& run, ReportWriter& report);

 private:
  ImportedExcerpt excerpt_;
};

}  // namespace warpglass
