// The code loaded in this process. Safe in a signal handler and inside an allocator.
#pragma once

#include "arch/frame_rule.hpp"
#include "journal/host_records.hpp"

namespace warpglass {

// Call once before the others.
void prepare_loaded_code();

// Cached. `unloads` is unload_count().
FrameRule own_rule_at(uint64_t address, uint64_t unloads);

// Defines the address's module if it is new, with `room` for its path.
RawFrame raw_frame_at(uint64_t address, uint64_t salt, std::span<char> room);

}  // namespace warpglass
