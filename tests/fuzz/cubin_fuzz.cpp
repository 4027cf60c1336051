// Instruments: report/ingest/counters/listing.cpp
#include "base/words.hpp"
#include "report/ingest/counters/listing.hpp"
#include "target.hpp"

// An input is a cubin followed by its listing. Each reader passes over the other's part.
void warpglass::fuzz(std::string_view input) {
  const Cubin cubin(input);
  for (const auto& [name, code] : read_listing(split(input, '\n'), cubin)) {
    cubin.symbol_index(name);
  }
}
