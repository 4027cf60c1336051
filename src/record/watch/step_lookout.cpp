#include "record/watch/step_lookout.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/words.hpp"

namespace warpglass {
namespace {

constexpr int64_t kSecondNs = 1'000'000'000;
// Polls come every 10 ms. After this long without one, the whole job was probably suspended.
constexpr int64_t kSuspensionNs = 5 * kSecondNs;
// The program is slowed while tracing starts, and while a window's last records are collected.
constexpr int64_t kAfterEdgeNs = 2 * kSecondNs;
// A loop that is always in trouble must not fill the log.
constexpr int kNoticesInARow = 10;
constexpr int64_t kNoticePeriodNs = 60 * kSecondNs;

}  // namespace

StepLookout::StepLookout(AlarmPlan plan)
    : plan_(std::move(plan)), processes_(std::llround(plan_.hang_s * kSecondNs)) {}

void StepLookout::begin(const ControlPage& control) {
  control_ = &control;
  clock_ = TickScale(read_clocks(control));
}

void StepLookout::observe(Origin origin, int pid, std::string_view records) {
  processes_.read(origin, pid, records, clock_);
}

// Records are drained after each poll, so all from before the last one are here.
void StepLookout::poll() {
  const int64_t drained_ns = now_ns();
  clock_.add(read_clocks(*control_));
  excuse_disturbances(drained_ns);
  advance(drained_ns);
  if (now_ns() - looked_for_ends_ns_ >= kSecondNs) {
    looked_for_ends_ns_ = now_ns();
    processes_.note_ends(clock_.latest());
  }
}

void StepLookout::catch_up() {
  clock_.add(read_clocks(*control_));
  advance(now_ns());
  processes_.note_ends(clock_.latest());
}

void StepLookout::excuse_disturbances(int64_t last_poll_ns) {
  const uint32_t generation = control_->capture_generation;
  const bool is_disturbed =
      std::exchange(generation_, generation) != generation || !is_in_usual_state();
  processes_.for_each_running([&](WatchedProcess& process) {
    if (now_ns() - last_poll_ns >= kSuspensionNs) {
      process.watch->excuse_gap(now_ns());
    }
    if (is_disturbed) {
      process.watch->excuse_steps(now_ns() + kAfterEdgeNs);
    }
  });
}

void StepLookout::advance(int64_t ns) {
  stalled_since_ns_ = INT64_MAX;
  processes_.for_each_running([&](WatchedProcess& process) {
    // Asked first, so that it still holds in the sweep that raises the alarm.
    if (plan_.triggers.contains(AlarmKind::kHang)) {
      stalled_since_ns_ = std::min(stalled_since_ns_, process.watch->stalled_since_ns());
    }
    for (const Alarm& alarm : process.watch->advance(ns)) {
      sound(alarm, process);
    }
  });
}

void StepLookout::sound(const Alarm& alarm, const WatchedProcess& process) {
  ++alarms_;
  const std::string sentences =
      text("{} in process {}{}: {}", kAlarmNames[static_cast<size_t>(alarm.record.kind)],
           process.pid, process.rank ? text(" (rank {})", *process.rank) : "", alarm.text);
  const bool is_hang = alarm.record.kind == AlarmKind::kHang;
  // A job's processes stall one after another, and the first one's report shows them all.
  const bool is_news = is_hang ? alarm.record.start_ns > last_hang_trigger_ns_ : !trigger_;
  if (plan_.triggers.contains(alarm.record.kind) && is_in_usual_state() && is_news) {
    trigger_ = {sentences, is_hang};
    last_hang_trigger_ns_ = is_hang ? now_ns() : last_hang_trigger_ns_;
  }
  quiet_until_ns_ = std::max(quiet_until_ns_, now_ns() - kNoticesInARow * kNoticePeriodNs);
  if (quiet_until_ns_ < now_ns() || is_hang) {
    quiet_until_ns_ += kNoticePeriodNs;
    notice("{}", printable(sentences));
  }
}

}  // namespace warpglass
