#include "inject/counters/gate.hpp"

#include <atomic>
#include <utility>

#include "inject/core/guest.hpp"
#include "inject/core/patience.hpp"

namespace warpglass {
namespace {

constexpr int64_t kNapNs = 250'000'000;
// `inside` holds two counts, so that a launch pays for one atomic change.
constexpr uint64_t kThread = 1;
constexpr uint64_t kCall = uint64_t{1} << 32;

constinit std::atomic<uint64_t> inside;
constinit std::atomic<uint32_t> shutters;
constinit std::atomic<uint32_t> sleepers;
constinit thread_local uint64_t own_part = 0;

[[gnu::cold, gnu::noinline]] void stand_back_until(const std::atomic<int64_t>& deadline_ns) {
  const KeepErrno keep;
  while (shutters != 0 && monotonic_now_ns() < deadline_ns) {
    inside -= kThread + kCall;
    wait_until(deadline_ns - monotonic_now_ns(), [] { return shutters == 0; });
    inside += kThread + kCall;
  }
}

}  // namespace

void enter_gate() {
  while (inside += kThread + kCall, shutters != 0) {
    inside -= kThread + kCall;
    ++sleepers;
    for (uint32_t seen = shutters; seen != 0; seen = shutters) {
      wait_while(shutters, seen, kNapNs);
    }
    --sleepers;
  }
  own_part = kThread + kCall;
}

void enter_gate_by(const std::atomic<int64_t>& deadline_ns) {
  inside += kThread + kCall;
  if (shutters != 0) [[unlikely]] {
    stand_back_until(deadline_ns);
  }
  own_part = kThread + kCall;
}

void note_call_returned() {
  if (own_part >= kCall) {
    own_part -= kCall;
    inside -= kCall;
  }
}

void leave_gate() { inside -= std::exchange(own_part, 0); }

bool is_gate_empty() { return inside == 0; }

bool is_no_call_open() { return inside < kCall; }

ShutGate::ShutGate() { ++shutters; }

ShutGate::~ShutGate() {
  if (--shutters == 0 && sleepers != 0) {
    wake_all(shutters);
  }
}

}  // namespace warpglass
