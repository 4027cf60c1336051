// Instruments: report/formats/chrome/[bim]*.cpp report/formats/chrome/events.cpp
// Instruments: report/formats/chrome/pytorch_*.cpp report/formats/imported_*.cpp
// Instruments: report/formats/range_nesting.cpp report/formats/input_file.cpp
#include "report/formats/chrome/events.hpp"
#include "report/formats/import.hpp"
#include "target.hpp"

void warpglass::fuzz(std::string_view input) {
  const Path path = file_holding(input);
  const auto events_in_blocks_of = [&](size_t bytes) {
    std::string events;
    read_chrome_events(
        path,
        [&](const ChromeEvent& event) {
          events +=
              text("{} {} {}\n", event.phase, event.time_ns.value_or(0), event.arguments.size());
        },
        bytes);
    return events;
  };
  if (events_in_blocks_of(1 << 14) != events_in_blocks_of(input.size() / 4 + 1)) {
    throw std::logic_error("the events depend on where the file is cut into blocks");
  }
  ReportWriter report;
  import_chrome_trace(path, report);
}
