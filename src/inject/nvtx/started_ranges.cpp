#include "inject/nvtx/started_ranges.hpp"

#include "inject/core/writing.hpp"

namespace warpglass {
namespace {

// With half of the slots taken, one range in 65,000 finds none.
constexpr int kMostTries = 16;

constinit std::atomic<uint32_t> last_serial;

// Scattered, since ranges that begin together often stay open together.
StartedRange& slot_of(uint32_t serial) {
  return started_ranges.slots[(serial * 0x9e3779b1U >> 22) % started_ranges.slots.size()];
}

void record_once(StartedRange& slot, uint32_t generation) {
  if (std::atomic_ref(slot.recorded_generation).exchange(generation) != generation) {
    write(OpenRangeRecord{.tid = slot.owner.tid, .seen = now(), .range = slot.record},
          {slot.name.data(), slot.name_bytes});
  }
}

}  // namespace

constinit StartedRanges started_ranges{};

NewRange number_started_range() {
  uint32_t serial = 0;
  for (int tries = 0; tries < kMostTries; ++tries) {
    serial = ++last_serial;
    StartedRange& slot = slot_of(serial);
    if (serial != 0 && std::atomic_ref(slot.is_taken).exchange(1) == 0) {
      return {serial, &slot};
    }
  }
  ++std::atomic_ref(started_ranges.without_slot);
  return {serial, nullptr};
}

void keep_started_range(StartedRange& slot, RangeOwner owner, uint32_t generation,
                        const RangeRecord& record, std::string_view name) {
  slot.recorded_generation = generation;
  slot.name_bytes = name.copy(slot.name.data(), slot.name.size());
  slot.owner = owner;
  slot.record = record;
  std::atomic_ref(slot.serial).store(record.serial, std::memory_order_release);
}

void record_started_ranges(RangeOwner owner, uint32_t generation) {
  if (last_serial == 0) {
    return;
  }
  for (StartedRange& slot : started_ranges.slots) {
    if (std::atomic_ref(slot.serial) != 0 && slot.owner == owner) {
      record_once(slot, generation);
    }
  }
}

void forget_started_range(uint32_t serial, bool is_wanted) {
  StartedRange& slot = slot_of(serial);
  if (!std::atomic_ref(slot.serial).compare_exchange_strong(serial, 0)) {
    // A program may also end a range twice.
    std::atomic_ref without_slot(started_ranges.without_slot);
    for (uint32_t count = without_slot;
         count > 0 && !without_slot.compare_exchange_weak(count, count - 1);) {
    }
    return;
  }
  const uint32_t generation = control->capture_generation;
  if (is_wanted && generation % 2 == 1 && slot.owner.attachment == this_process->attachment) {
    record_once(slot, generation);
  }
  std::atomic_ref(slot.is_taken).store(0, std::memory_order_release);
}

}  // namespace warpglass
