// The records of stacks, OS calls, samples and thread states.
//
// A stack, and each thing that it is made of, has a key: a hash that is salted for each process, so
// that it is unique in the whole recording and threads need not agree on numbers. The collector
// defines stacks by address. The recorder answers each with a StackRecord that has names, so a
// journal needs no binary to be read.
#pragma once

#include "journal/record.hpp"

namespace warpglass {

using StackKey = uint64_t;  // 0 is no stack.

// Written by the collector ---------------------------------------------------------------------

// Definition. Tail: the build id, then the path.
struct ModuleRecord {
  static constexpr RecordType kType = 64;
  RecordHeader header;
  uint32_t build_id_bytes;
  uint64_t key;
  uint64_t code_address;  // Any, in the process.
};

// Definition. Tail: function, file.
struct PythonFrameRecord {
  static constexpr RecordType kType = 65;
  RecordHeader header;
  int32_t line;
  uint64_t key;
};

// Ends a stack whose outer frames did not fit, as a Python frame's key or as a RawFrame's module.
constexpr uint64_t kCutStack = ~uint64_t{0};

// Definition. Tail: the keys of its frames, innermost first.
struct PythonStackRecord {
  static constexpr RecordType kType = 66;
  RecordHeader header;
  uint32_t unused;
  uint64_t key;
};

struct RawFrame {
  uint64_t module;   // 0 for generated code.
  uint64_t address;  // As the module's own symbols count.
};

// Definition. Tail: RawFrames, innermost first.
struct RawStackRecord {
  static constexpr RecordType kType = 67;
  RecordHeader header;
  uint32_t is_sample;  // Otherwise it begins inside the collector.
  StackKey key;
  uint64_t python_stack;
};

// Definition. Where to read this process's Python stacks from outside.
struct PythonRuntimeRecord {
  static constexpr RecordType kType = 68;
  RecordHeader header;
  uint32_t minor_version;
  uint64_t state;
  uint64_t code_type;
};

// The stack of the thread's open call.
struct CallStackRecord {
  static constexpr RecordType kType = 69;
  RecordHeader header;
  uint32_t cost_ticks;  // Of taking it.
  StackKey stack;
};

// The size of the message of the thread's open call.
struct CallBytesRecord {
  static constexpr RecordType kType = 70;
  RecordHeader header;
  uint32_t unused;
  int64_t bytes;
};

// Definition. Tail: name, category. OS calls are made in signal handlers and inside allocators,
// where interning a text is not safe.
struct OsFunctionRecord {
  static constexpr RecordType kType = 71;
  RecordHeader header;
  uint32_t function;
};

// A call that may block has begun. It never finished unless an OsCallRecord has the same start.
struct OsWaitRecord {
  static constexpr RecordType kType = 72;
  RecordHeader header;
  uint32_t function;
  Ticks start;
  StackKey stack;
};

struct OsCallRecord {
  static constexpr RecordType kType = 73;
  static constexpr int64_t kUnknown = INT64_MIN;
  RecordHeader header;
  uint32_t function;  // 0 takes back an OsWaitRecord, whose call was too short.
  Ticks start;
  Ticks end;
  StackKey stack;
  int64_t result;
  int64_t bytes;
};

struct TimerSampleRecord {
  static constexpr RecordType kType = 74;
  RecordHeader header;
  int32_t cpu;
  Ticks ticks;
  StackKey stack;
  int64_t weight_ns;
};

// Definition. Where to read a thread's open ranges from outside (see open_ranges.hpp).
struct RangeTablesRecord {
  static constexpr RecordType kType = 75;
  RecordHeader header;
  uint32_t tid;
  uint64_t pushed;   // The address of its RangeStack.
  uint64_t started;  // That of its process's StartedRanges.
  uint32_t attachment;
  uint32_t unused;
};

// Written by the recorder ----------------------------------------------------------------------

// Definition. Tail: function, the module's path or nothing for Python, file.
struct FrameRecord {
  static constexpr RecordType kType = 80;
  RecordHeader header;
  uint32_t id;
  int32_t line;
  uint32_t is_python;
};

// Definition. Tail: the 32-bit ids of its frames, innermost first.
struct StackRecord {
  static constexpr RecordType kType = 81;
  RecordHeader header;
  uint32_t unused;
  StackKey key;
};

// kUnseen ends the state before it: the thread is gone, or is no longer watched.
enum class SchedulerState : uint32_t { kRunning, kWaiting, kPreempted, kUnseen };

struct ThreadMoment {
  int64_t time_ns;  // CLOCK_MONOTONIC
  uint32_t pid;
  uint32_t tid;
};

struct SampleRecord {
  static constexpr RecordType kType = 82;
  RecordHeader header;
  int32_t cpu;
  ThreadMoment moment;
  StackKey stack;
  int64_t weight_ns;
};

struct ThreadStateRecord {
  static constexpr RecordType kType = 83;
  RecordHeader header;
  int16_t cpu;
  uint16_t state;  // A SchedulerState.
  ThreadMoment moment;
};

// Tail: the name that the kernel has for it.
struct ThreadNameRecord {
  static constexpr RecordType kType = 84;
  RecordHeader header;
  uint32_t unused;
  ThreadMoment moment;
};

struct ThrottlingRecord {
  static constexpr RecordType kType = 85;
  RecordHeader header;
  uint32_t unused;
  int64_t start_ns;  // CLOCK_MONOTONIC
  int64_t end_ns;
  int64_t throttled_ns;
};

// Definition. Tail: file, the line's text.
struct SourceLineRecord {
  static constexpr RecordType kType = 86;
  static constexpr int64_t kContext = 8;  // How many lines on each side of a frame's are kept.
  RecordHeader header;
  int32_t line;
};

static_assert(sizeof(ModuleRecord) == 24 && sizeof(PythonFrameRecord) == 16);
static_assert(sizeof(PythonStackRecord) == 16 && sizeof(RawStackRecord) == 24);
static_assert(sizeof(PythonRuntimeRecord) == 24 && sizeof(CallStackRecord) == 16);
static_assert(sizeof(CallBytesRecord) == 16 && sizeof(OsFunctionRecord) == 8);
static_assert(sizeof(OsWaitRecord) == 24 && sizeof(OsCallRecord) == 48);
static_assert(sizeof(TimerSampleRecord) == 32 && sizeof(FrameRecord) == 16);
static_assert(sizeof(StackRecord) == 16 && sizeof(SampleRecord) == 40);
static_assert(sizeof(ThreadStateRecord) == 24 && sizeof(ThreadNameRecord) == 24);
static_assert(sizeof(RangeTablesRecord) == 32);
static_assert(sizeof(ThrottlingRecord) == 32 && sizeof(SourceLineRecord) == 8);

// An array as a record's tail, and back.
template <class T>
std::string_view as_tail(const T* items, size_t count) {
  return {reinterpret_cast<const char*>(items), count * sizeof(T)};
}

template <class T>
bool take_item(std::string_view& tail, T& item) {
  if (tail.size() < sizeof(T)) {
    return false;
  }
  tail.copy(reinterpret_cast<char*>(&item), sizeof(T));
  tail.remove_prefix(sizeof(T));
  return true;
}

}  // namespace warpglass
