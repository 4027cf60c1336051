// Instruments: journal/*.cpp report/ingest/*.cpp report/store/thread_ranges.cpp
// Instruments: base/kernel_names.cpp
#include "journal/journal_file.hpp"
#include "report/ingest/ingest.hpp"
#include "target.hpp"

// An input is a journal or else the batches of one, since no search gets past a checksum.
void warpglass::fuzz(std::string_view input) {
  const Path path = file_holding(input);
  if (!looks_like_journal(path)) {
    JournalWriter::create(path, true)->append(input);
  }
  ReportWriter report;
  ingest_journal(path, report);
}
