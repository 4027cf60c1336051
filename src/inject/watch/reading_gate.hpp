// Keeps the making and reading of events apart from other threads' calls of the driver, with the
// counters' gate (inject/counters/gate.hpp).
//
// Passing that gate takes two atomic changes, which are a seventh of what watching adds to a
// launch. So while only one thread has ever come, it just sets a flag.
#pragma once

#include <optional>

#include "inject/counters/gate.hpp"

namespace warpglass {

// Around a call that may block with a lock of the driver's. Both keep errno, and leaving twice does
// no harm. Nobody is held for long.
void enter_reading_gate();
void leave_reading_gate();

// True if no call is open and no other thread reads. No call then begins while it lives, unless
// that is so long that its thread must be blocked.
class ReadingTurn {
 public:
  ReadingTurn();
  ReadingTurn(const ReadingTurn&) = delete;
  ReadingTurn& operator=(const ReadingTurn&) = delete;
  ~ReadingTurn();

  explicit operator bool() const { return is_granted_; }

 private:
  std::optional<ShutGate> gate_;
  bool is_granted_ = false;
};

}  // namespace warpglass
