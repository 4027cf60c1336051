// Instruments: report/formats/nsys/[bghins]*.cpp report/formats/imported_*.cpp
// Instruments: report/formats/range_nesting.cpp
#include "report/formats/import.hpp"
#include "target.hpp"

// SQLite opens a file by its real name, so one in memory will not do.
void warpglass::fuzz(std::string_view input) {
  static const ScratchFolder folder;
  const Path path = folder.path() / "input";
  write_file(path, input);
  ReportWriter report;
  import_nsys_sqlite(path, path, report);
}
