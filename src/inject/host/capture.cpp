#include "inject/host/capture.hpp"

#include <sys/prctl.h>

#include <array>

#include "inject/core/off_stack.hpp"
#include "inject/core/readable_memory.hpp"
#include "inject/core/writing.hpp"
#include "inject/host/loaded_code.hpp"
#include "inject/host/python.hpp"
#include "inject/host/stack_keys.hpp"

namespace warpglass {
namespace {

// Wrong unwind tables and made-up frame pointers must not crash the program, and it may run on
// stacks of its own making. So each page is tried once, through the kernel.
class OwnStack {
 public:
  void enter(uint64_t sp) {
    const uint64_t page = sp / kPageBytes * kPageBytes;
    while (page < low_ && low_ - page <= kLargestFrame && is_readable_page(low_ - kPageBytes)) {
      low_ -= kPageBytes;
    }
    if (page < low_ || page >= high_) {
      low_ = page;
      high_ = page;
    }
  }

  bool operator()(uint64_t address, uint64_t& value) {
    if (address < low_ || address % 8 != 0 || (address >= high_ && !extend(address))) [[unlikely]] {
      return false;
    }
    value = *reinterpret_cast<const uint64_t*>(address);
    return true;
  }

 private:
  static constexpr uint64_t kLargestFrame = 1 << 20;

  [[gnu::noinline]] bool extend(uint64_t address) {
    while (address >= high_ && address - high_ < kLargestFrame && high_ != 0 &&
           is_readable_page(high_)) {
      high_ += kPageBytes;
    }
    return address < high_;
  }

  uint64_t low_ = 0;
  uint64_t high_ = 0;
};

constinit thread_local OwnStack own_stack;
constinit std::atomic<uint64_t> lent_python_stack;
constinit thread_local bool is_lending = false;

// Only a yes is remembered, since a thread makes calls before it has its name.
bool is_autograd_thread() {
  static constinit thread_local bool is_known = false;
  if (!is_known) {
    const OwnSystemCalls allowed;
    std::array<char, 16> name{};
    is_known = allowed && prctl(PR_GET_NAME, name.data()) == 0 &&
               std::string_view(name.data()).starts_with("pt_autograd");
  }
  return is_known;
}

[[gnu::noinline]] void define_stack(RawStackRecord record, size_t count, uint64_t salt,
                                    CaptureRoom& room) {
  for (size_t depth = 0; depth < count; ++depth) {
    room.native_frames[depth] = depth < kDeepestNativeStack
                                    ? raw_frame_at(room.addresses[depth], salt, room.text)
                                    : RawFrame{.module = kCutStack};
  }
  define(record, as_tail(room.native_frames.data(), count));
  mark_defined(record.key);
}

enum class Occasion { kCall, kOsCall, kSample };

StackKey capture(const Registers& registers, StackParts parts, Occasion occasion) {
  const OffStack<CaptureRoom> room;
  if (!room) [[unlikely]] {
    using namespace std::string_view_literals;
    write(LossRecord{.count = 1}, "stacks\0too many threads took theirs at one time"sv);
    return 0;
  }
  const uint64_t salt = key_salt();
  RawStackRecord record{.is_sample = occasion == Occasion::kSample, .key = salt};
  bool is_in_handler = false;
  size_t count = 0;
  // Only the native stack tells whether an OS call was made by a signal handler.
  if (parts.native || (occasion == Occasion::kOsCall && parts.python)) {
    const uint64_t unloads = unload_count();
    const auto rule_at = [&](uint64_t address) {
      const FrameRule rule = own_rule_at(address, unloads);
      record.key = mix(record.key, address);
      is_in_handler |= rule.kind == FrameRule::kSignal;
      return rule;
    };
    own_stack.enter(registers.sp);
    count = unwind(registers, rule_at, own_stack, room->addresses);
  }
  if (!parts.native) {
    record.key = salt;
    count = 0;
  }
  if (parts.python && (occasion == Occasion::kSample || !is_in_handler)) {
    record.python_stack = capture_python_stack(
        salt, occasion == Occasion::kSample ? PythonReading::kChecked : PythonReading::kDirect,
        *room);
    if (record.python_stack == 0 && lent_python_stack != 0 && is_autograd_thread()) {
      record.python_stack = lent_python_stack;
    }
  }
  if (count == 0 && record.python_stack == 0) {
    return 0;
  }
  record.key = mix(record.key, record.python_stack);
  if (!is_defined(record.key)) {
    define_stack(record, count, salt, *room);
  }
  return record.key;
}

[[gnu::noinline]] StackKey capture_from_here(StackParts parts, Occasion occasion) {
  Registers registers;
  read_own_registers(registers);
  return capture(registers, parts, occasion);
}

}  // namespace

StackKey capture_stack(StackParts parts) { return capture_from_here(parts, Occasion::kCall); }

StackKey capture_stack_at_os_call(StackParts parts) {
  return capture_from_here(parts, Occasion::kOsCall);
}

StackKey capture_interrupted_stack(const Registers& registers, StackParts parts) {
  return capture(registers, parts, Occasion::kSample);
}

void lend_python_stack_to_autograd() {
  if (const OffStack<CaptureRoom> room; room && is_calling_autograd(*room)) {
    lent_python_stack = capture_python_stack(key_salt(), PythonReading::kDirect, *room);
    is_lending = true;
  }
}

void take_back_python_stack() {
  if (is_lending) {
    is_lending = false;
    lent_python_stack = 0;
  }
}

}  // namespace warpglass
