// What keeps an eye on a program beside a session's windows. Both are in record/watch.
#pragma once

#include "record/recorder/probe.hpp"
#include "record/sessions/live_steps.hpp"
#include "record/sessions/session.hpp"

namespace warpglass {

struct Trigger {
  std::string text;  // What happened, in sentences.
  bool is_hang = false;
};

// Follows the program's steps. Its alarms open a window, or write the flight recorder's history.
class Lookout : public Probe {
 public:
  // Before the program starts. The page outlives all later calls.
  virtual void begin(const ControlPage& control) = 0;

  // An alarm of a chosen kind that has come since the last call.
  virtual std::optional<Trigger> take_trigger() = 0;

  // When the oldest silence began that may yet become such a hang, or INT64_MAX.
  virtual int64_t stalled_since_ns() const = 0;
};

// Reports what a lookout has seen. A session that has one writes no report of a window unless it
// opens.
class Standby : public Probe {
 public:
  // After the lookout's. `run_definitions` grows, and lives until `conclude` returns.
  virtual void begin(const BatchBuffer& run_definitions) = 0;

  virtual std::vector<LiveSteps> live_steps() const = 0;

  // Answers with the path of a report, once that is written.
  virtual void report(SessionRequest request) = 0;

  // After the run's last records. It returns once its last report is written.
  virtual void conclude(const RunEndRecord& end, std::string_view cut) = 0;
};

}  // namespace warpglass
