// The start/end ranges that are open in this process, kept for a window that opens inside them. It
// takes no lock and allocates nothing.
#pragma once

#include "journal/open_ranges.hpp"

namespace warpglass {

extern constinit StartedRanges started_ranges;

// A range's serial decides its slot, so this passes over those whose slot is taken. `slot` is null
// if the table is too full.
struct NewRange {
  uint32_t serial;
  StartedRange* slot;
};
NewRange number_started_range();

// `generation` was read before the range's time.
void keep_started_range(StartedRange& slot, RangeOwner owner, uint32_t generation,
                        const RangeRecord& record, std::string_view name);

// Records those of this owner's ranges that the window at `generation` lacks.
void record_started_ranges(RangeOwner owner, uint32_t generation);

// With `is_wanted`, it first records the range if the open window lacks it.
void forget_started_range(uint32_t serial, bool is_wanted);

}  // namespace warpglass
