// Reads the records of journal/counter_records.hpp into a report.
#pragma once

#include "ingest/record_reader.hpp"

namespace warpglass {

std::unique_ptr<RecordReader> make_counter_reader(Run& run);

}  // namespace warpglass
