// Instruments: formats/chrome/[bim]*.cpp formats/chrome/events.cpp formats/chrome/pytorch_*.cpp
// Instruments: formats/imported_*.cpp formats/range_replay.cpp formats/input_file.cpp
#include "formats/chrome/events.hpp"
#include "formats/import.hpp"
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
