#include "inject/watch/reading_gate.hpp"

#include "inject/core/patience.hpp"

namespace warpglass {
namespace {

// Long enough for other threads' launches to return, and no cost to speak of where one is blocked.
constexpr int64_t kGatePatienceNs = 10'000;
// Reading takes microseconds, so by then its thread is blocked or has lost its core.
constexpr int64_t kLongestHoldNs = 100'000'000;
// The lone thread sets its flag with no fence, so the second one to come waits this long, once. A
// store reaches other cores within microseconds, and before its thread loses its core.
constexpr int64_t kFlagDelayNs = 1'000'000;

enum class Role : uint8_t { kNew, kLone, kLoneInside, kOneOfSeveral };

constinit thread_local Role role = Role::kNew;
constinit std::atomic<bool> has_thread;
constinit std::atomic<bool> has_several;
constinit std::atomic<bool> is_flag_current;
constinit std::atomic<bool> is_lone_inside;
constinit std::atomic<bool> is_reading;
constinit std::atomic<int64_t> reading_deadline_ns;

[[gnu::cold, gnu::noinline]] void arrive() {
  if (!has_thread.exchange(true)) {
    role = Role::kLone;
    return;
  }
  role = Role::kOneOfSeveral;
  has_several = true;
  wait_until(kFlagDelayNs, [] { return is_flag_current.load(); });
  is_flag_current = true;
}

}  // namespace

void enter_reading_gate() {
  if (role == Role::kNew) [[unlikely]] {
    arrive();
  }
  if (role == Role::kLone) [[likely]] {
    is_lone_inside.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (!has_several.load(std::memory_order_relaxed)) [[likely]] {
      role = Role::kLoneInside;
      return;
    }
    is_lone_inside.store(false, std::memory_order_release);
    role = Role::kOneOfSeveral;
  }
  enter_gate_by(reading_deadline_ns);
}

void leave_reading_gate() {
  if (role == Role::kLoneInside) [[likely]] {
    role = Role::kLone;
    is_lone_inside.store(false, std::memory_order_release);
  } else {
    leave_gate();
  }
}

ReadingTurn::ReadingTurn() {
  if (role == Role::kNew) {
    arrive();
  }
  if (!is_reading.exchange(true)) {
    reading_deadline_ns = monotonic_now_ns() + kLongestHoldNs;
    gate_.emplace();
    is_granted_ = wait_until(kGatePatienceNs, [] { return is_no_call_open() && !is_lone_inside; });
  }
}

ReadingTurn::~ReadingTurn() {
  if (gate_) {
    gate_.reset();
    is_reading = false;
  }
}

}  // namespace warpglass
