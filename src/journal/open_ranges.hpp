// The tables in which a process keeps its open ranges, also while no window is open. None of it is
// ever stored.
//
// A thread records its open ranges with its first event in a window. One that sleeps or hangs has
// no such event, so when a window opens, the recorder reads these tables from outside.
#pragma once

#include <array>

#include "journal/records.hpp"

namespace warpglass {

struct Text;

struct OpenRange {
  RangeRecord record;
  const Text* domain;  // Null for the default domain.
  std::string_view name;
  int depth;  // Within its domain.
  bool opened_window;
};

// A forked child inherits the tables, and with them ranges that are not its own.
struct RangeOwner {
  uint32_t tid;
  uint32_t attachment;

  bool operator==(const RangeOwner&) const = default;
};

struct RangeStackHead {
  RangeOwner owner;
  size_t size;
  size_t too_deep;
  uint32_t last_serial;
  uint32_t recorded_generation;

  bool operator==(const RangeStackHead&) const = default;
};

// A thread's push/pop ranges. Large, but only the part in use is ever touched.
struct RangeStack : RangeStackHead {
  // A program that pushes and never pops must not make us grow without end.
  static constexpr size_t kDeepest = 4096;

  OpenRange entries[kDeepest];
  char names[256 << 10];
};

// The first three are used atomically.
struct StartedRange {
  uint32_t serial;  // 0 unless the rest is whole.
  uint32_t is_taken;
  uint32_t recorded_generation;
  uint32_t name_bytes;
  RangeOwner owner;
  RangeRecord record;
  std::array<char, 440> name;
};

// A process's start/end ranges, since any thread may end one.
struct StartedRanges {
  std::array<StartedRange, 1024> slots;
  uint32_t without_slot;  // How many are open that found no room. Used atomically.
};

}  // namespace warpglass
