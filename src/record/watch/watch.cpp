#include "record/watch/watch.hpp"

namespace warpglass {
namespace {

constexpr int64_t kSecondNs = 1'000'000'000;
// What a killed recorder loses. An alarm may be the reason for the kill, so it is saved sooner.
constexpr int64_t kSavePeriodNs = 60 * kSecondNs;
constexpr int64_t kAlarmSavePeriodNs = 5 * kSecondNs;

class Watch : public Standby {
 public:
  Watch(std::shared_ptr<StepLookout> lookout, WatchOutlet outlet)
      : lookout_(std::move(lookout)),
        clock_(lookout_->clock()),
        processes_(lookout_->processes()),
        outlet_(std::move(outlet)) {}

  void begin(const BatchBuffer& run_definitions) override {
    run_definitions_ = &run_definitions;
    // Even the briefest run is saved early, so that a kill leaves what was run.
    saved_ns_ = now_ns() - kSavePeriodNs + kAlarmSavePeriodNs;
  }

  void poll() override {
    for (std::shared_ptr<SessionRequest>& request : std::exchange(due_requests_, {})) {
      outlet_.report(journal({.exit_status = -1}, ""), std::move(request));
    }
    due_requests_.swap(new_requests_);
    if (now_ns() - tended_ns_ >= kSecondNs) {
      tend();
    }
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
    lookout_->catch_up();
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

  void tend() {
    tended_ns_ = now_ns();
    if (outlet_.publish) {
      outlet_.publish(processes_.figures());
    }
    const bool has_unsaved_alarm = saved_alarms_ != lookout_->alarms();
    if (now_ns() - saved_ns_ >= (has_unsaved_alarm ? kAlarmSavePeriodNs : kSavePeriodNs)) {
      saved_ns_ = now_ns();
      saved_alarms_ = lookout_->alarms();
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

  std::shared_ptr<StepLookout> lookout_;
  const TickScale& clock_;
  WatchedProcesses& processes_;
  WatchOutlet outlet_;
  const BatchBuffer* run_definitions_ = nullptr;
  int64_t tended_ns_ = 0;
  int64_t saved_ns_ = 0;
  int64_t saved_alarms_ = 0;
  std::vector<std::shared_ptr<SessionRequest>> new_requests_;
  std::vector<std::shared_ptr<SessionRequest>> due_requests_;
};

}  // namespace

std::shared_ptr<Standby> make_watch(std::shared_ptr<StepLookout> lookout, WatchOutlet outlet) {
  return std::make_shared<Watch>(std::move(lookout), std::move(outlet));
}

}  // namespace warpglass
