// Instruments: arch/x86_64/frame_rule.cpp
#include "arch/frame_rule.hpp"
#include "target.hpp"

// An input is .eh_frame_hdr and .eh_frame as they lie in a binary, whose code comes before them.
void warpglass::fuzz(std::string_view input) {
  constexpr uint64_t kTablesAddress = 0x2000;
  const Segment tables{{reinterpret_cast<const uint8_t*>(input.data()), input.size()},
                       kTablesAddress};
  eh_frame_address(tables);
  for (uint64_t address = 0x1000; address < 0x1200; address += 13) {
    find_frame_rule({tables, tables}, address);
  }
}
