// Ranges and marks. Ranges are followed whether or not a window is open,
// since a window may open inside them and a graph may be built under them.
#pragma once

#include <span>
#include <string>

#include "inject/core/texts.hpp"
#include "journal/open_ranges.hpp"

namespace warpglass {

// The calling thread's push/pop ranges, the oldest first.
std::span<const OpenRange> open_ranges();

// Call before recording an event. In a thread's first event of a window, it records the ranges
// that were already open.
void record_open_ranges();

// `record` brings the attributes: category, colour and payload. Both return the range's depth, as
// NVTX does, and a pop with nothing open gives -1.
int push_range(const Text* domain, std::string_view name, const RangeRecord& record) noexcept;
int pop_range(const Text* domain) noexcept;

uint32_t start_range(const Text* domain, std::string_view name, RangeRecord record) noexcept;
void end_range(uint32_t serial) noexcept;
void mark(const Text* domain, std::string_view name, RangeRecord record) noexcept;

// For a part of the collector that chooses its work by start/end ranges. Set before NVTX is used.
struct StartEndObserver {
  void (*started)(uint32_t serial, const Text* domain, std::string_view name);
  void (*ended)(uint32_t serial);
};
extern constinit StartEndObserver start_end_observer;

// The same for push/pop ranges: called after a push, and before a pop.
extern constinit void (*push_pop_observer)(bool is_push, std::string_view name) noexcept;

// Reads the settings. Call before any of the above.
void prepare_ranges();

}  // namespace warpglass
