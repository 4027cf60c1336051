#include "record/watch/watch.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/words.hpp"
#include "record/recorder/control_file.hpp"
#include "record/watch/watched_processes.hpp"

namespace warpglass {
namespace {

constexpr int64_t kSecondNs = 1'000'000'000;
// What a killed recorder loses. An alarm may be the reason for the kill, so it is saved sooner.
constexpr int64_t kSavePeriodNs = 60 * kSecondNs;
constexpr int64_t kAlarmSavePeriodNs = 5 * kSecondNs;
// Polls come every 10 ms. After this long without one, the whole job was probably suspended.
constexpr int64_t kSuspensionNs = 5 * kSecondNs;
// The program is slowed while a window's last records are collected.
constexpr int64_t kAfterWindowNs = 2 * kSecondNs;
// A loop that is always in trouble must fill neither the disk nor the log.
constexpr int kMostTriggers = 10;
constexpr int kNoticesInARow = 10;
constexpr int64_t kNoticePeriodNs = 60 * kSecondNs;

class Watch : public Standby {
 public:
  Watch(WatchPlan plan, WatchOutlet outlet)
      : plan_(std::move(plan)),
        outlet_(std::move(outlet)),
        processes_(std::llround(plan_.hang_s * kSecondNs)) {}

  void begin(const ControlPage& control, const BatchBuffer& run_definitions) override {
    control_ = &control;
    run_definitions_ = &run_definitions;
    clock_ = TickScale(read_clocks(control));
    // Even the briefest run is saved early, so that a kill leaves what was run.
    saved_ns_ = now_ns() - kSavePeriodNs + kAlarmSavePeriodNs;
  }

  void observe(Origin origin, int pid, std::string_view records) override {
    processes_.read(origin, pid, records, clock_);
  }

  // Records are drained after each poll, so all from before the last one are here.
  void poll() override {
    const ClockRecord drained = clock_.latest();
    clock_.add(read_clocks(*control_));
    excuse_disturbances(drained.monotonic_ns);
    advance(drained.monotonic_ns);
    for (std::shared_ptr<SessionRequest>& request : std::exchange(due_requests_, {})) {
      outlet_.report(journal({.exit_status = -1}, ""), std::move(request));
    }
    due_requests_.swap(new_requests_);
    if (now_ns() - tended_ns_ >= kSecondNs) {
      tend();
    }
  }

  double take_trigger() override {
    return std::exchange(is_triggered_, false) ? plan_.triggered_s : 0;
  }

  std::vector<LiveSteps> live_steps() const override {
    std::vector<LiveSteps> all;
    for (ProcessFigures& figures : processes_.figures()) {
      all.push_back(std::move(figures.live));
    }
    return all;
  }

  // It waits for a drain, so that the report has all that the program did before the order.
  void report(SessionRequest request) override {
    new_requests_.push_back(std::make_shared<SessionRequest>(std::move(request)));
  }

  void conclude(const RunEndRecord& end, std::string_view cut) override {
    clock_.add(read_clocks(*control_));
    advance(now_ns());
    processes_.note_ends(clock_.latest());
    for (const auto* requests : {&due_requests_, &new_requests_}) {
      for (const std::shared_ptr<SessionRequest>& request : *requests) {
        outlet_.report(journal(end, cut), request);
      }
    }
    outlet_.report(journal(end, cut), nullptr);
    outlet_.drain();
  }

 private:
  int64_t now_ns() const { return clock_.latest().monotonic_ns; }

  void excuse_disturbances(int64_t last_poll_ns) {
    const uint32_t generation = control_->capture_generation;
    const bool has_traced = std::exchange(generation_, generation) != generation || generation % 2;
    processes_.for_each_running([&](WatchedProcess& process) {
      if (now_ns() - last_poll_ns >= kSuspensionNs) {
        process.watch->excuse_gap(now_ns());
      }
      if (has_traced) {
        process.watch->excuse_steps(now_ns() + kAfterWindowNs);
      }
    });
  }

  void advance(int64_t ns) {
    processes_.for_each_running([&](WatchedProcess& process) {
      for (const Alarm& alarm : process.watch->advance(ns)) {
        sound(alarm, process);
      }
    });
  }

  void sound(const Alarm& alarm, const WatchedProcess& process) {
    has_unsaved_alarm_ = true;
    if (plan_.triggers.contains(alarm.record.kind) && generation_ % 2 == 0 && !is_triggered_ &&
        triggers_ < kMostTriggers) {
      is_triggered_ = true;
      if (++triggers_ == kMostTriggers) {
        notice("after these {} windows, only `warpglass start` opens another.", kMostTriggers);
      }
    }
    quiet_until_ns_ = std::max(quiet_until_ns_, now_ns() - kNoticesInARow * kNoticePeriodNs);
    if (quiet_until_ns_ < now_ns() || alarm.record.kind == AlarmKind::kHang) {
      quiet_until_ns_ += kNoticePeriodNs;
      notice("{} in {}: {}", kAlarmNames[static_cast<size_t>(alarm.record.kind)],
             process.rank ? text("process {} (rank {})", process.pid, *process.rank)
                          : text("process {}", process.pid),
             printable(alarm.text));
    }
  }

  void tend() {
    tended_ns_ = now_ns();
    processes_.note_ends(clock_.latest());
    if (outlet_.publish) {
      outlet_.publish(processes_.figures());
    }
    if (now_ns() - saved_ns_ >= (has_unsaved_alarm_ ? kAlarmSavePeriodNs : kSavePeriodNs)) {
      saved_ns_ = now_ns();
      has_unsaved_alarm_ = false;
      outlet_.save(std::string(history().bytes()));
    }
  }

  BatchBuffer history() {
    processes_.for_each_running([](WatchedProcess& process) { process.watch->bring_up_to_date(); });
    BatchBuffer records;
    records.add({}, clock_.first());
    records.add({}, clock_.latest());
    records.add({}, WindowRecord{.opens = 1, .ticks = clock_.first().ticks});
    Origin origin;
    std::string_view batches = run_definitions_->bytes();
    for (std::string_view stored; take_batch(batches, origin, stored);) {
      for (Record record; record.take_from(stored);) {
        if (record.type() == PropertyRecord::kType || record.type() == NoticeRecord::kType) {
          records.add_stored({}, record.stored_bytes());
        }
      }
    }
    records.add({}, PropertyRecord{.kind = PropertyRecord::kRun},
                std::string("kind") + '\0' + kWatchRunKind);
    records.add({}, WindowRecord{.ticks = clock_.latest().ticks});
    processes_.add_histories(records);
    return records;
  }

  std::string journal(const RunEndRecord& end, std::string_view cut) {
    BatchBuffer records = history();
    records.add({}, end, cut);
    return std::string(records.bytes());
  }

  WatchPlan plan_;
  WatchOutlet outlet_;
  const ControlPage* control_ = nullptr;
  const BatchBuffer* run_definitions_ = nullptr;
  TickScale clock_;
  WatchedProcesses processes_;
  uint32_t generation_ = 0;
  int64_t tended_ns_ = 0;
  int64_t saved_ns_ = 0;
  bool has_unsaved_alarm_ = false;
  int64_t quiet_until_ns_ = INT64_MIN;
  bool is_triggered_ = false;
  int triggers_ = 0;
  std::vector<std::shared_ptr<SessionRequest>> new_requests_;
  std::vector<std::shared_ptr<SessionRequest>> due_requests_;
};

}  // namespace

std::shared_ptr<Standby> make_watch(WatchPlan plan, WatchOutlet outlet) {
  return std::make_shared<Watch>(std::move(plan), std::move(outlet));
}

}  // namespace warpglass
